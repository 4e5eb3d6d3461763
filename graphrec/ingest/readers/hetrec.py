"""The HetRec 2011 Last.fm set."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import (
    COMPANION,
    Load,
    Reading,
    UnusableFileError,
    add_columns,
    flag,
)
from graphrec.ingest.readers.text import Head

_PLAYS = ("userid", "artistid", "weight")
_FRIENDS = ("userid", "friendid")
_ARTISTS = ("id", "name", "url", "pictureurl")
_TAG_NAMES = ("tagid", "tagvalue")
_TAGGINGS = ("userid", "artistid", "tagid", "day", "month", "year")
_TIMED_TAGGINGS = ("userid", "artistid", "tagid", "timestamp")


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is one of HetRec's."""
    header = tuple(head.header())
    if header == _PLAYS:
        table, frames = "listens", _read_rows(head, "user", "artist_id", "plays")
    elif header == _FRIENDS:
        table, frames = "friendships", _read_rows(head, "user", "friend")
    elif header == _ARTISTS:
        table, frames = "artists", _read_rows(head, "artist_id", "artist")
    # The download lists the same taggings twice, with dates and with timestamps.
    elif header == _TAG_NAMES or (header == _TIMED_TAGGINGS and load.find_by_header(*_TAGGINGS)):
        return COMPANION
    elif header in (_TAGGINGS, _TIMED_TAGGINGS):
        table, frames = "tags", _read_taggings(head, load)
    else:
        return None
    return Reading(table, "hetrec", frames, origin="hetrec")


def _read_rows(head: Head, *names: str | None) -> Iterator[pl.DataFrame]:
    return cells.read_rows(
        head.file, names, header=head.lines[0], width=(len(names), len(head.header()))
    )


def _read_taggings(head: Head, load: Load) -> Iterator[pl.DataFrame]:
    names, artists = load.find_by_header(*_TAG_NAMES), load.find_by_header(*_ARTISTS)
    plays = load.find_by_header(*_PLAYS)
    if artists:
        known = pl.concat(_read_rows(artists, "artist_id"))
    elif plays:
        known = pl.concat(_read_rows(plays, None, "artist_id"))
    if not names or not (artists or plays):
        raise UnusableFileError(f"{head.file.name} must be loaded with tags.dat and artists.dat.")
    latin = Head(replace(names.file, encoding="latin-1"))
    tags = pl.concat(_read_rows(latin, "id", "tag")).drop_nulls("id").unique("id", keep="first")
    return add_columns(
        _read_rows(head, "user", "artist_id", "tag"),
        tag=pl.col("tag").replace_strict(tags["id"], tags["tag"], default=None),
        skip=flag(~pl.col("artist_id").is_in(known["artist_id"].implode()), "unknown artist"),
    )
