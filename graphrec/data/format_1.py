"""Tables as format 1 stored them, in a graph's ledger or in a backup."""

import polars as pl

from graphrec.data.tables import REPORT, Count, Duplicates, Text, table


def upgrade_table(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Stored rows of either format, in today's schema.

    Format 1 packed a listen's duplicates into its source: `spotify-extended+lastfm@-213` was also
    scrobbled 213 seconds earlier.
    """
    if name != "listens" or "duplicates" in rows or rows.is_empty():
        return table(name, rows)
    rows = rows.with_row_index()
    pieces = pl.col("source").cast(Text).str.split("+")
    stamp = pl.col("source").str.split("@")
    time = pl.col("time") + stamp.list.last().cast(Count)
    known = {"time": time, "source": stamp.list.first()}
    report = [known.get(name, pl.lit(None)).alias(name) for name in REPORT]
    duplicates = (
        rows.filter(pieces.list.len() > 1)
        .select("index", "time", pieces.list.slice(1))
        .explode("source")
        .select("index", duplicates=pl.struct(report))
        .group_by("index")
        .agg("duplicates")
        .cast({"duplicates": Duplicates})
    )
    rows = rows.join(duplicates, "index", "left", maintain_order="left")
    return table(name, rows.with_columns(pieces.list.first()))
