"""The values of edges that follow from single listens and skips."""

import numpy as np
import polars as pl

from graphrec.data.tables import Count, Listening
from graphrec.data.vocabulary import Level
from graphrec.ingest.merging.frames import group_pairs, pack_pairs
from graphrec.store.schema import PLAY_TIMES

_UNDATED = np.iinfo(np.int64).min  # before any time


def derive_plays(graph: Listening, level: Level) -> pl.DataFrame:
    """Columns `user`, `item`, `plays`, `first_played` and `last_played`.

    A play with no time may have been the first, so it leaves `first_played` unknown.
    """
    plays = graph.plays(level)
    listens = graph.listens.select("user", level, "time", "plays").drop_nulls(level)
    if plays.is_empty() or listens["time"].is_null().all():
        return plays.with_columns(pl.lit(None, Count).alias(name) for name in PLAY_TIMES)
    pairs = pack_pairs(listens["user"], listens[level])
    order, starts = group_pairs(pairs)
    timed = pairs[order[starts]]
    wanted = pack_pairs(plays["user"], plays["item"])
    at = timed.searchsorted(wanted).clip(max=len(timed) - 1)
    is_timed = pl.Series(timed[at] == wanted)
    timed_plays = pl.Series(np.add.reduceat(listens["plays"].to_numpy()[order], starts)[at])
    times = listens["time"].fill_null(_UNDATED).to_numpy()[order]
    first, last = (pl.Series(end.reduceat(times, starts)[at]) for end in (np.minimum, np.maximum))
    is_whole = (timed_plays >= plays["plays"]) & (first != _UNDATED)
    return plays.with_columns(
        first_played=pl.when(is_timed & is_whole).then(first),
        last_played=pl.when(is_timed & (last != _UNDATED)).then(last),
    )


def count_skips(skips: pl.DataFrame) -> pl.DataFrame:
    """Columns `user`, `artist` and `skips`. Sources that hold the same skip count it once."""
    key = ["user", "artist", "title", "minute"]
    by_source = skips.with_columns(minute=pl.col("time") // 60).group_by(*key, "source").len()
    once = by_source.group_by(key).agg(pl.col("len").max())
    return once.group_by("user", "artist").agg(skips=pl.col("len").sum().cast(Count))
