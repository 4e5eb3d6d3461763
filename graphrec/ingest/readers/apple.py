"""Apple Music's Play Activity, which logs events: a play is one or several of them."""

from collections.abc import Iterator

import polars as pl

from graphrec.ingest.readers.layout import Layout, measure_plays, parse_length
from graphrec.ingest.readers.reading import DAY, Frames, flag

_SEEK_SECONDS, _SLACK_MS = 900, 5000


def _find_plays(frames: Frames) -> Iterator[pl.DataFrame]:
    if not (blocks := list(frames)):
        return
    length, event = parse_length(pl.col("length")), pl.col("event").str.to_uppercase()
    events = pl.concat(blocks, how="diagonal")
    # The type is often blank, and then only a time and a length show that something was played.
    is_timed = pl.coalesce("time", "ended").is_not_null()
    is_play = pl.when(event.is_null()).then(is_timed & (length != 0)).otherwise(event == "PLAY_END")
    is_repeat = ~pl.struct("artist", "song", "time", "ended", "event", "length").is_first_distinct()
    events = events.with_columns(
        time=pl.coalesce("time", "ended"),
        is_end=pl.col("time").is_null(),
        skip=pl.coalesce(
            flag(~is_play.fill_null(False), "not a play"),
            flag(pl.col("artist").is_null(), "no artist"),
            flag(is_repeat & is_timed, "repeats another row"),  # its length must not add up
        ),
    )
    yield from measure_plays([events])


def _join_resumed(events: pl.DataFrame, times: pl.Series) -> pl.DataFrame:
    """A pause or a seek ends an event, and the next one takes the song up where it stood."""
    is_sound = pl.col("skip").is_null() & pl.col("fault").is_null()
    song, length = pl.struct("artist", "song"), parse_length(pl.col("length"))
    position = parse_length(pl.col("position"))
    lead_in = pl.when("is_end").then(length.clip(0, 1000 * DAY)).fill_null(0)
    events = events.with_columns(start=(1000 * pl.lit(times) - lead_in).cast(pl.Int64) // 1000)
    plays = events.filter(is_sound).sort("start", "time", "line")
    # Going back in a song is a seek while it plays, and long afterwards another play.
    idle = pl.col("start").diff() - length.shift() / 1000
    is_again = (idle > _SEEK_SECONDS) & (position < (position + length).shift() - _SLACK_MS)
    resumed = (song == song.shift()) & (position > 0) & ~is_again.fill_null(False)
    plays = plays.with_columns(resumed=resumed.fill_null(False))
    total = pl.when(length.is_not_null()).then(length.sum().over((~pl.col("resumed")).cum_sum()))
    plays = plays.with_columns(
        length=total.cast(pl.Int64, strict=False),
        skip=flag(pl.col("resumed"), "rest of a paused play"),
    )
    rows = [*measure_plays([plays]), events.filter(~is_sound)]
    time = pl.coalesce(pl.col("start").cast(pl.String), "time")  # one that is not understood stays
    return pl.concat(rows, how="diagonal_relaxed").sort("line").with_columns(time=time)


PLAY_ACTIVITY = Layout(
    "apple",
    "Apple Music's Play Activity",
    [("Play Duration Milliseconds", "Event Start Timestamp")],
    {
        "song": "Content Name",
        "time": "Event Start Timestamp",
        "ended": "Event End Timestamp",
        "event": "Event Type",
        "length": "Play Duration Milliseconds",
        "position": "Start Position In Milliseconds",
    },
    _find_plays,
    join_events=_join_resumed,
)
