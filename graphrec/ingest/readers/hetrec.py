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
    each,
    reason,
)
from graphrec.ingest.readers.text import Head

_PLAYS = ("userid", "artistid", "weight")
_FRIENDS = ("userid", "friendid")
_ARTISTS = ("id", "name", "url", "pictureurl")
_TAG_NAMES = ("tagid", "tagvalue")
_TAGGINGS = ("userid", "artistid", "tagid", "day", "month", "year")
_TIMED_TAGGINGS = ("userid", "artistid", "tagid", "timestamp")


def recognise(head: Head, load: Load) -> Reading | None:
    header = tuple(head.header())
    if header == _PLAYS:
        table, frames = "listens", _rows(head, "user", "artist_id", "plays")
    elif header == _FRIENDS:
        table, frames = "friendships", _rows(head, "user", "friend")
    elif header == _ARTISTS:
        table, frames = "artists", _rows(head, "artist_id", "artist")
    # The download lists the same taggings twice, with dates and with timestamps.
    elif header == _TAG_NAMES or (header == _TIMED_TAGGINGS and load.with_header(*_TAGGINGS)):
        return COMPANION
    elif header in (_TAGGINGS, _TIMED_TAGGINGS):
        table, frames = "tags", _taggings(head, load)
    else:
        return None
    return Reading(table, "hetrec", frames, origin="hetrec")


def _rows(head: Head, *names: str | None) -> Iterator[pl.DataFrame]:
    return cells.rows(
        head.file, names, header=head.lines[0], width=(len(names), len(head.header()))
    )


def _taggings(head: Head, load: Load) -> Iterator[pl.DataFrame]:
    names, artists = load.with_header(*_TAG_NAMES), load.with_header(*_ARTISTS)
    plays = load.with_header(*_PLAYS)
    if artists:
        known = pl.concat(_rows(artists, "artist_id"))
    elif plays:
        known = pl.concat(_rows(plays, None, "artist_id"))
    if not names or not (artists or plays):
        raise UnusableFileError(f"{head.file.name} must be loaded with tags.dat and artists.dat.")
    latin = Head(replace(names.file, encoding="latin-1"))
    tags = pl.concat(_rows(latin, "id", "tag")).drop_nulls("id").unique("id", keep="first")
    return each(
        _rows(head, "user", "artist_id", "tag"),
        tag=pl.col("tag").replace_strict(tags["id"], tags["tag"], default=None),
        skip=reason(~pl.col("artist_id").is_in(known["artist_id"].implode()), "unknown artist"),
    )
