"""The values of edges that follow from single listens and skips."""

import polars as pl

from graphrec.data.tables import Count, Listening
from graphrec.data.vocabulary import Level
from graphrec.store.schema import PLAY_TIMES


def derive_plays(graph: Listening, level: Level) -> pl.DataFrame:
    """Columns `user`, `item`, `plays`, `first_played` and `last_played`."""
    plays, time = graph.plays(level), pl.col("time")
    if plays.is_empty() or graph.listens["time"].is_null().all():
        return plays.with_columns(pl.lit(None, Count).alias(name) for name in PLAY_TIMES)
    pairs = graph.listens.group_by("user", item=level)
    times = pairs.agg(first_played=time.min(), last_played=time.max())
    return plays.join(times, ["user", "item"], "left", maintain_order="left")


def count_skips(skips: pl.DataFrame) -> pl.DataFrame:
    """Columns `user`, `artist` and `skips`. Sources that hold the same skip count it once."""
    key = ["user", "artist", "title", "minute"]
    by_source = skips.with_columns(minute=pl.col("time") // 60).group_by(*key, "source").len()
    once = by_source.group_by(key).agg(pl.col("len").max())
    return once.group_by("user", "artist").agg(skips=pl.col("len").sum().cast(Count))
