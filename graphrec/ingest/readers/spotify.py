"""Spotify's extended streaming history, and the shorter one in its account data.

Only the fields named here leave the file: never an address, a platform or a user agent.
"""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading, add_columns, flag, measure_play
from graphrec.ingest.readers.records import Record
from graphrec.ingest.readers.text import Head
from graphrec.ingest.readers.times import DAY, Times

_PRIVATE = "private session"
_SPOTIFY_OPENED = 1_199_145_600  # 2008


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read either of Spotify's histories, if the file is one."""
    # A table of the user's own making may have kept these two keys.
    if records.has_keys(head, "ts", "ms_played") and not records.has_keys(head, "artist"):
        source, pick, spans = "spotify-extended", _pick_extended, _find_private_spans
    elif records.has_keys(head, "endTime", "msPlayed"):
        source, pick, spans = "spotify-account", _pick_account, None
    else:
        return None
    return Reading(
        "listens",
        source,
        _mark_skips(records.read(head, pick)),
        unit=records.get_unit(head),
        account=load.find_nearest(head.file, _find_username),
        private_spans=spans,
    )


def _find_username(head: Head) -> str | None:
    is_account = PurePath(head.file.name).name.lower() == "userdata.json"
    return records.find_value(head, "username") if is_account else None


def _mark_skips(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    artist, song = pl.col("artist"), pl.col("song")
    return add_columns(
        frames,
        **measure_play(pl.col("length")),
        began=_parse_offline_start(),
        skip=pl.coalesce(
            flag(artist.is_null() & song.is_null(), "not music"),
            flag(_is_true("private"), _PRIVATE),
            flag((artist == "Unknown Artist") & (song == "Unknown Track"), "unknown track"),
        ),
    )


def _is_true(name: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().is_in(["true", "1"])


def _parse_offline_start() -> pl.Expr:
    """When an offline play began. Other plays have the key too, with times that mean nothing."""
    stamp = pl.col("offline_time").cast(pl.Float64, strict=False)
    began = pl.when(stamp < 1e11).then(stamp).otherwise(stamp / 1000).cast(pl.Int64, strict=False)
    return pl.when(_is_true("offline"), began >= _SPOTIFY_OPENED).then(began)


def _find_private_spans(plays: pl.DataFrame) -> pl.DataFrame:
    """When the private plays of an extended history ran."""
    times = Times("", "dmy", export=True).read(plays["time"].str.strip_chars(), plays["line"])
    timings = plays.select(
        "user",
        end=times["time"],
        seconds=pl.col("seconds").fill_null(0),
        offline="began",
        private=pl.col("skip") == _PRIVATE,
    ).drop_nulls("end")
    end, seconds, offline = pl.col("end"), pl.col("seconds"), pl.col("offline")
    ends = timings.select("user", "end").unique().sort("end")
    ends = ends.with_columns(previous=end.shift().over("user"))
    private = timings.filter("private").join(
        ends, on=["user", "end"], nulls_equal=True, maintain_order="left"
    )
    start, is_offline = end - seconds, offline <= end + DAY
    # A paused play began earlier than its length says, but not before the previous one ended.
    reach = pl.col("previous").fill_null(start - DAY)
    earliest = pl.when(is_offline).then(start).otherwise(pl.min_horizontal(start, reach))
    logged = private.select("user", earliest=earliest, start=start, end=end)
    # An offline play is logged when the device next connects, but scrobbled as it began.
    heard = private.filter(is_offline).select(
        "user", earliest=offline, start=offline, end=offline + seconds
    )
    return pl.concat([logged, heard])


def _pick_extended(record: Record) -> Record:
    return {
        "artist": record.get("master_metadata_album_artist_name"),
        "song": record.get("master_metadata_track_name"),
        "album": record.get("master_metadata_album_album_name"),
        "time": record.get("ts"),
        "country": record.get("conn_country"),
        "length": record.get("ms_played"),
        "private": record.get("incognito_mode"),
        "offline": record.get("offline"),
        "offline_time": record.get("offline_timestamp"),
        "owner": record.get("username"),
    }


def _pick_account(record: Record) -> Record:
    return {
        "artist": record.get("artistName"),
        "song": record.get("trackName"),
        "time": record.get("endTime"),
        "length": record.get("msPlayed"),
        **dict.fromkeys(["private", "offline", "offline_time"]),
    }
