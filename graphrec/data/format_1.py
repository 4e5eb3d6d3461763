"""Tables as format 1 stored them, in a graph's ledger or in a backup."""

import polars as pl

from graphrec.data.duplicates import nest_duplicates
from graphrec.data.tables import Count, Text, table

# The key of a row of `spellings` for an artist whose listeners may each have used any of its names.
UNRECORDED = "?"


def mark_merged_artists(aliases: pl.DataFrame) -> pl.DataFrame:
    """The table `spellings` for format 1, which did not record who brought which name.

    That matters where an artist was merged by hand into one who has no id but their name.
    """
    alias, artist = pl.col("id").cast(Text), pl.col("artist").cast(Text)
    is_made = artist.str.starts_with("name:") & ~artist.str.starts_with("name::")
    merged = aliases.filter(is_made, ~alias.str.ends_with("#learned")).select("artist").unique()
    return table(
        "spellings", merged.with_columns(key=pl.lit(UNRECORDED), is_mbid=False, trusted=False)
    )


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
