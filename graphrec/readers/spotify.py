"""Spotify's extended streaming history, and the shorter one in its account data.

Only the fields named here leave the file: never an address, a platform or a user agent.
"""

from collections.abc import Iterator

import polars as pl

from graphrec.readers import records
from graphrec.readers.reading import Load, Reading, each, reason
from graphrec.readers.records import Record
from graphrec.readers.text import Head
from graphrec.readers.times import DAY, Times

SHORTEST_PLAY_MS = 30_000
LONGEST_PAUSE = 15 * 60
_PRIVATE = "private session"
_SPOTIFY_OPENED = 1_199_145_600  # 2008


def recognise(head: Head, load: Load) -> Reading | None:
    # A table of the user's own making may have kept these two keys.
    if records.has_keys(head, "ts", "ms_played") and not records.has_keys(head, "artist"):
        history = _History(head)
        return Reading(
            "listens",
            "spotify-extended",
            history.plays(),
            owner=records.first_value(head, "username"),
            private_spans=history.private_spans,
        )
    if records.has_keys(head, "endTime", "msPlayed"):
        return Reading("listens", "spotify-account", _plays(records.frames(head, _account)))
    return None


def _plays(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    artist, song = pl.col("artist"), pl.col("song")
    length = pl.col("length").cast(pl.Float64, strict=False)
    return each(
        frames,
        skip=pl.coalesce(
            reason(artist.is_null() & song.is_null(), "not music"),
            reason(_is_true("private"), _PRIVATE),
            reason(length < SHORTEST_PLAY_MS, "played under 30 seconds"),
            reason((artist == "Unknown Artist") & (song == "Unknown Track"), "unknown track"),
        ),
    )


def _is_true(name: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().is_in(["true", "1"])


class _History:
    """An extended history, which notes when each record ran as its plays are read."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.timings: list[pl.DataFrame] = []

    def plays(self) -> Iterator[pl.DataFrame]:
        times = Times(self.head.file.name, "dmy", export=True)
        length = pl.col("length").cast(pl.Float64, strict=False).fill_nan(None) / 1000
        began = pl.col("offline_time").cast(pl.Float64, strict=False)
        began = pl.when(began < 1e11).then(began).otherwise(began / 1000)
        for frame in _plays(records.frames(self.head, _extended)):
            self.timings.append(
                frame.select(
                    "owner",
                    end=times.read(frame["time"].str.strip_chars(), frame["line"])["time"],
                    seconds=length.clip(0, DAY).round().cast(pl.Int64).fill_null(0),
                    offline=pl.when(_is_true("offline")).then(began.cast(pl.Int64, strict=False)),
                    private=pl.col("skip") == _PRIVATE,
                )
            )
            yield frame

    def private_spans(self) -> pl.DataFrame:
        """When the private plays ran. Call it after `plays` has been read."""
        timings = pl.concat(self.timings).drop_nulls("end")
        end, seconds, offline = pl.col("end"), pl.col("seconds"), pl.col("offline")
        ends = timings.select("owner", "end").unique().sort("end")
        ends = ends.with_columns(previous=end.shift().over("owner"))
        private = timings.filter("private").join(
            ends, on=["owner", "end"], nulls_equal=True, maintain_order="left"
        )
        start = end - seconds
        earliest = pl.min_horizontal(start, pl.max_horizontal(start - LONGEST_PAUSE, "previous"))
        logged = private.select("owner", earliest=earliest, start=start, end=end)
        # An offline play is logged when the device next connects, but scrobbled as it began.
        heard = private.filter(offline.is_between(_SPOTIFY_OPENED, end + DAY)).select(
            "owner", earliest=offline, start=offline, end=offline + seconds
        )
        return pl.concat([logged, heard])


def _extended(record: Record) -> Record:
    return {
        "artist": record.get("master_metadata_album_artist_name"),
        "song": record.get("master_metadata_track_name"),
        "time": record.get("ts"),
        "country": record.get("conn_country"),
        "length": record.get("ms_played"),
        "private": record.get("incognito_mode"),
        "offline": record.get("offline"),
        "offline_time": record.get("offline_timestamp"),
        "owner": record.get("username"),
    }


def _account(record: Record) -> Record:
    return {
        "artist": record.get("artistName"),
        "song": record.get("trackName"),
        "time": record.get("endTime"),
        "length": record.get("msPlayed"),
        "private": None,
    }
