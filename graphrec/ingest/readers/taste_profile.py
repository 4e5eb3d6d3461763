"""The Million Song Dataset's Taste Profile, and its list of tracks."""

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import SHA1, Load, Reading
from graphrec.ingest.readers.text import Head

_NAME = "taste-profile"
_SONG = "SO[0-9A-Z]+"
_UNCLEAN = ' \0\v\f\x1a-=",;|'  # padding, unreadable text, and what blank or ruled lines hold
_TRIPLET = dict.fromkeys(["user", "song_id", "plays"], pl.String())


def _read_clean_triplets(text: str) -> pl.DataFrame | None:
    """The real file has 48 million rows with nothing to trim or skip, so look for that in bulk."""
    if not (text[:1].isalnum() and text.isascii()) or any(mark in text for mark in _UNCLEAN):
        return None
    try:
        rows = pl.read_csv(
            text.encode(), separator="\t", has_header=False, quote_char=None, schema=_TRIPLET
        )
    except pl.exceptions.PolarsError:
        return None
    if any(
        column.has_nulls() or not column.str.len_bytes().is_between(1, 40).all() for column in rows
    ):
        return None
    return rows.with_columns(clean=True)


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is the triplets or the list of tracks."""
    if head.has_rows_like(rf"{SHA1}\t{_SONG}\t[^\t]*\t?"):
        rows = cells.read_rows(head.file, list(_TRIPLET), shortcut=_read_clean_triplets)
        return Reading("listens", _NAME, rows, _NAME)
    if head.has_rows_like(f"TR[0-9A-Z]+<SEP>{_SONG}<SEP>.*", "<SEP>"):
        rows = cells.read_rows(head.file, [None, "song_id", "artist", "song"], separator="<SEP>")
        return Reading("songs", _NAME, rows, _NAME)
    return None
