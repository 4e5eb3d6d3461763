"""Tables as format 1 stored them, in a graph's ledger or in a backup."""

import polars as pl

from graphrec.data.duplicates import nest_duplicates
from graphrec.data.tables import Count, Text, table


def upgrade_table(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Stored rows of either format, in today's schema.

    Format 1 packed a listen's duplicates into its source: `spotify-extended+lastfm@-213` was also
    scrobbled 213 seconds earlier.
    """
    if name != "listens" or "has_seconds" in rows or rows.is_empty():
        return table(name, rows)
    pieces = pl.col("source").cast(Text).str.split("+")
    packed = rows.with_row_index("listen").filter(pieces.list.len() > 1)
    if packed.is_empty():
        return table(name, rows)
    stamp = pl.col("source").str.split("@")
    reports = packed.select("listen", "time", pieces.list.slice(1)).explode("source")
    reports = reports.with_columns(
        time=pl.col("time") + stamp.list.last().cast(Count), source=stamp.list.first()
    )
    return nest_duplicates(rows.with_columns(pieces.list.first()), reports)
