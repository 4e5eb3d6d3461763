"""The listens' nested column `duplicates` as a flat table, for files that any tool can read."""

import polars as pl

from graphrec.data.tables import REPORT, table


def split_duplicates(listens: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The listens without the column, and its reports, each with the row number of its `listen`."""
    nested = listens.select("duplicates").with_row_index("listen").drop_nulls()
    return listens.drop("duplicates"), nested.explode("duplicates").unnest("duplicates")


def nest_duplicates(listens: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `split_duplicates`. The columns of `REPORT` that `reports` lacks are null."""
    fields = (pl.col(name) if name in reports else pl.lit(None).alias(name) for name in REPORT)
    nested = reports.group_by("listen").agg(duplicates=pl.struct(fields))
    rows = listens.drop("duplicates", strict=False).with_row_index("listen")
    return table("listens", rows.join(nested, "listen", "left", maintain_order="left"))
