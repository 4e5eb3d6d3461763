"""Totals of plays. Each is the larger of a count and of what the finer tables explain."""

import polars as pl

from graphrec.listening import Listening, table
from graphrec.merging.frames import having, lacking, largest, looked_up, stacked, summed, without


def with_song_artists(rows: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """A row with a song belongs to that song's artist."""
    if "song" not in rows or rows.is_empty() or songs["artist"].is_null().all():
        return rows
    artist = looked_up(rows["song"], songs["id"], songs["artist"])
    return rows.with_columns(artist=pl.coalesce(artist, "artist") if "artist" in rows else artist)


def retotalled(
    before: Listening,
    after: Listening,
    song_counts: pl.DataFrame | None = None,
    artist_counts: pl.DataFrame | None = None,
) -> Listening:
    """`after`, with totals that fit its listens and songs.

    A total of `before` above what its tables explain was a count. It stands unless a new one
    replaces it.
    """
    for level, counts in (("song", song_counts), ("artist", artist_counts)):
        name, pair = f"{level}_plays", ["user", level]
        counts = table(name) if counts is None else counts
        kept = without(getattr(before, name), counts, pair)
        kept = without(kept, _explained(before, level), [*pair, "plays"]) if kept.height else kept
        located = summed([_own(lacking(after.listens, "time"), level)], level)
        totals = largest([stacked([kept, counts]), _explained(after, level), located], level)
        after = after.but(**{name: totals})
    return after


def _own(listens: pl.DataFrame, level: str) -> pl.DataFrame:
    return having(listens if level == "song" else lacking(listens, "song"), level)


def _explained(graph: Listening, level: str) -> pl.DataFrame:
    rows = [_own(having(graph.listens, "time"), level)]
    if level == "artist":
        rows.append(having(with_song_artists(graph.song_plays, graph.songs), "artist"))
    return summed(rows, level)
