"""The `.scrobbler.log` of Rockbox and other portable players."""

from collections.abc import Iterator

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import BROKEN, Load, Reading, flag
from graphrec.ingest.readers.text import Head

_UNTAGGED = "<untagged>"


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a scrobbler log."""
    if not head.header()[0].startswith("#audioscrobbler/"):
        return None
    is_utc = any(line.upper().startswith("#TZ/UTC") for _, line in head.lines)
    return Reading("listens", "rockbox", _read_plays(head), zone="utc" if is_utc else "local")


def _read_plays(head: Head) -> Iterator[pl.DataFrame]:
    artist, song, rating = pl.col("artist"), pl.col("song"), pl.col("rating").str.strip_chars()
    is_play = rating.is_in(["L", "S"]).fill_null(False)
    positions = {"artist": 0, "album": 1, "song": 2, "rating": 5, "time": 6, "song_mbid": 7}
    for frame in cells.read_rows(head.file, positions, width=(7, 8)):
        # A band's name may start with "#", but a comment has no rating.
        yield frame.filter(is_play | ~artist.str.starts_with("#")).with_columns(
            song=pl.when(song.str.to_lowercase() != _UNTAGGED).then(song),
            fault=pl.coalesce("fault", flag(~is_play, BROKEN)),
            album=pl.when(pl.col("album").str.to_lowercase() != _UNTAGGED).then("album"),
            skipped=pl.when(rating == "S").then(True),
            skip=flag(artist.str.to_lowercase() == _UNTAGGED, "untagged"),
        )
