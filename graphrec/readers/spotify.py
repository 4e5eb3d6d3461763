"""Spotify's extended streaming history, and the shorter one in its account data.

Only the fields named here leave the file: never an address, a platform or a user agent.
"""

from collections.abc import Iterator

import polars as pl

from graphrec.readers import records
from graphrec.readers.reading import Load, Reading, each, reason
from graphrec.readers.records import Record
from graphrec.readers.text import Head

SHORTEST_PLAY_MS = 30_000
_PRIVATE = "private session"


def recognise(head: Head, load: Load) -> Reading | None:
    if _is_extended(head):
        owner = records.first_value(head, "username")
        return Reading("listens", "spotify-extended", _plays(head, extended=True), owner=owner)
    if records.has_keys(head, "endTime", "msPlayed"):
        frames = _plays(head, extended=False)
        # This form does not mark private sessions, but an extended history beside it does.
        if private := load.survey(_private_plays):
            marked = _play(pl.col("time")).is_in(pl.concat(private).implode())
            frames = each(frames, skip=pl.coalesce("skip", reason(marked, _PRIVATE)))
        return Reading("listens", "spotify-account", frames)
    return None


def _is_extended(head: Head) -> bool:
    # A table of the user's own making may have kept these two keys.
    return records.has_keys(head, "ts", "ms_played") and not records.has_keys(head, "artist")


def _plays(head: Head, extended: bool) -> Iterator[pl.DataFrame]:
    artist, song = pl.col("artist"), pl.col("song")
    length = pl.col("length").cast(pl.Float64, strict=False)
    return each(
        records.frames(head, _extended if extended else _account),
        skip=pl.coalesce(
            reason(artist.is_null() & song.is_null(), "not music"),
            reason(pl.col("private").str.to_lowercase().is_in(["true", "1"]), _PRIVATE),
            reason(length < SHORTEST_PLAY_MS, "played under 30 seconds"),
            reason((artist == "Unknown Artist") & (song == "Unknown Track"), "unknown track"),
        ),
    )


def _private_plays(head: Head) -> pl.Series | None:
    if not _is_extended(head):
        return None
    minute = pl.col("time").str.replace("T", " ").str.head(len("2025-04-12 13:47"))
    rows = pl.concat(_plays(head, extended=True)).filter(pl.col("skip") == _PRIVATE)
    return rows.select(_play(minute)).to_series()


def _play(minute: pl.Expr) -> pl.Expr:
    return pl.concat_str(minute, "artist", "song", separator="\t")


def _extended(record: Record) -> Record:
    return {
        "artist": record.get("master_metadata_album_artist_name"),
        "song": record.get("master_metadata_track_name"),
        "time": record.get("ts"),
        "country": record.get("conn_country"),
        "length": record.get("ms_played"),
        "private": record.get("incognito_mode"),
    }


def _account(record: Record) -> Record:
    return {
        "artist": record.get("artistName"),
        "song": record.get("trackName"),
        "time": record.get("endTime"),
        "length": record.get("msPlayed"),
        "private": None,
    }
