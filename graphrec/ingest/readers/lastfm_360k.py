"""The Last.fm 360K set: plays by artist, and profiles, of which only the country is taken."""

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import BROKEN, MBID, SHA1, Load, Reading, add_columns, flag
from graphrec.ingest.readers.text import Head

_NAME = "lastfm-360k"


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is Last.fm 360K's plays or profiles."""
    if head.has_rows_like(rf"{SHA1}\t(?:{MBID})?\t[^\t]*\t[^\t]*\t?"):
        artist = pl.col("artist")
        # The original has bare quotes. A re-saved copy encloses those names and doubles theirs.
        resaved = artist.str.contains('""', literal=True)
        rows = add_columns(
            cells.read_rows(head.file, ["user", "artist_mbid", "artist", "plays"]),
            artist=pl.when(resaved).then(cells.unquote(artist)).otherwise(artist),
            # Some rows of the original have a date in place of the user.
            fault=pl.coalesce("fault", flag(~pl.col("user").str.contains(SHA1), BROKEN)),
        )
        return Reading("listens", _NAME, rows, _NAME)
    if head.has_rows_like(rf"{SHA1}\t[mf]?\t[-\d.]*\t[^\t]*\t[^\t]*"):
        rows = cells.read_rows(head.file, ["user", None, None, "country", None], quoted=True)
        return Reading("homes", _NAME, rows, _NAME)
    return None
