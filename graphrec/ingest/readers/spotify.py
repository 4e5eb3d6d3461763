"""Spotify's extended streaming history, and the shorter one in its account data.

Only the fields named here leave the file: never an address, a platform or a user agent.
"""

from functools import partial

import polars as pl

from graphrec.ingest.readers import limits, records
from graphrec.ingest.readers.layout import Layout, measure_plays
from graphrec.ingest.readers.reading import DAY, Frames, Load, Reading, add_columns, flag
from graphrec.ingest.readers.text import Head

_PRIVATE = "private session"
_SPOTIFY_OPENED = 1_199_145_600  # 2008
_CLOCK_ERROR, _LONGEST_FADE, _SHORT_PAUSE = 5, 15, 60  # seconds
_TELLING_TIMES = 4  # so many times on the full minute are no chance
# A spreadsheet writes these in its own language.
_TRUE = "true t yes y 1 1.0 wahr vrai vero verdadero verdadeiro waar sant sann sand tosi prawda "
_TRUE += "pravda igaz истина doğru"
_FALSE = "false f no n 0 0.0 falsch faux falso onwaar falskt usann falsk epätosi fałsz nepravda "
_FALSE += "hamis ложь yanlış"
_MISSING = "na n/a nan null none <na> \\n"
_find_username = partial(records.find_username, "userdata.json")


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read either of Spotify's histories, if the file is one as JSON."""
    # With other keys for its artists it is a table of the user's own making.
    if any(records.has_keys(head, key) for key in ("artist", "artist_name")):
        return None
    if records.has_keys(head, "ts", "ms_played"):
        layout = EXTENDED
    elif records.has_keys(head, "endTime", "msPlayed"):
        layout = ACCOUNT
    else:
        return None
    keys = layout.columns.items()
    plays = records.read(head, lambda record: {ours: record.get(key) for ours, key in keys})
    return Reading(
        "listens",
        layout.source,
        layout.convert(plays),
        unit=records.get_unit(head),
        account=load.find_nearest(head.file, _find_username),
        private_spans=layout.private_spans,
    )


def _is_one_of(name: str, words: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().is_in(words.split())


def _mark_music(frames: Frames) -> Frames:
    is_other = [_is_one_of(name, _MISSING).fill_null(True) for name in ("artist", "song")]
    is_unknown = (pl.col("artist") == "Unknown Artist") & (pl.col("song") == "Unknown Track")
    skip = pl.coalesce(
        flag(pl.all_horizontal(is_other), "not music"),
        pl.col("^skip$"),
        flag(is_unknown, "unknown track"),
    )
    return measure_plays(add_columns(frames, skip=skip))


def _mark_private(frames: Frames) -> Frames:
    is_unclear = ~_is_one_of("private", f"{_TRUE} {_FALSE} {_MISSING}")
    marked = add_columns(
        frames,
        began=pl.when(_is_one_of("offline", _TRUE)).then(_parse_start()),
        skip=flag(_is_one_of("private", _TRUE), _PRIVATE),
        fault=pl.coalesce("fault", flag(is_unclear, "incognito_mode not understood")),
    )
    return _mark_music(marked)


def _parse_start() -> pl.Expr:
    """When a play began by the device's clock. Online plays often have it too, or 0 or 1."""
    # A spreadsheet's 1.7E+12 has lost the time of day.
    stamp = pl.col("offline_time").str.extract(r"^(\d+)(?:[.,]\d+)?$").cast(pl.Int64, strict=False)
    began = pl.when(stamp < 10**11).then(stamp).otherwise(stamp // 1000)
    return pl.when(began >= _SPOTIFY_OPENED).then(began)


def _find_private_spans(plays: pl.DataFrame) -> pl.DataFrame:
    """When the private plays of an extended history ran, and what they were."""
    timings = plays.select(
        "user",
        end="time",
        seconds=pl.col("seconds").fill_null(0),
        offline="began",
        began=_parse_start(),
        private=pl.col("skip") == _PRIVATE,
        artist_name=pl.col("artist").str.head(limits.TEXT_CHARACTERS),
        song_name=pl.coalesce("song", "episode").str.head(limits.TEXT_CHARACTERS),
    ).drop_nulls("end")
    end, seconds, began, previous = map(pl.col, ("end", "seconds", "began", "previous"))
    ends = timings.select("user", "end").unique().sort("end")
    # The play before ended by this one's start, or faded into it. A later one may be logged first.
    latest = pl.min_horizontal(end - 1, end - seconds + _LONGEST_FADE)
    private = (
        timings.filter("private")
        .with_columns(latest=latest)
        .sort("latest")
        .join_asof(
            ends.rename({"end": "previous"}),
            left_on="latest",
            right_on="previous",
            by="user",
            check_sortedness=False,
        )
    )
    start, is_offline = end - seconds, pl.col("offline") <= end + DAY
    # A paused play began earlier than its length says, but not before the previous one ended.
    is_stated = began.is_between(previous.fill_null(0) - _SHORT_PAUSE, start + _CLOCK_ERROR)
    is_late = is_offline | (is_stated & (began < start - _SHORT_PAUSE))
    reach = pl.when(is_stated).then(began).otherwise(previous.fill_null(start - DAY))
    earliest = pl.when(is_late).then(start).otherwise(pl.min_horizontal(start, reach))
    # Where a spreadsheet has cut off the seconds, a play ended up to a minute later.
    slack = 59 * (ends.height >= _TELLING_TIMES and (ends["end"] % 60 == 0).all())
    logged = private.select("user", earliest=earliest, start=start, end=end + slack)
    # A play is logged late if it was paused or offline, but is scrobbled as it began.
    heard = private.filter(is_late).select("user", earliest=began, start=began, end=began + seconds)
    names = pl.concat([private, private.filter(is_late)]).select("artist_name", "song_name")
    return pl.concat([logged, heard]).hstack(names)


EXTENDED = Layout(
    "spotify-extended",
    "Spotify's extended history",
    [("incognito_mode",), ("master_metadata_album_artist_name",)],
    {
        "artist": "master_metadata_album_artist_name",
        "song": "master_metadata_track_name",
        "album": "master_metadata_album_album_name",
        "episode": "episode_name",
        "time": "ts",
        "country": "conn_country",
        "length": "ms_played",
        "private": "incognito_mode",
        "offline": "offline",
        "offline_time": "offline_timestamp",
        "owner": "username",
    },
    _mark_private,
    private_spans=_find_private_spans,
)
ACCOUNT = Layout(
    "spotify-account",
    "Spotify's account data",
    [("endTime", "msPlayed")],
    {"artist": "artistName", "song": "trackName", "time": "endTime", "length": "msPlayed"},
    _mark_music,
)
