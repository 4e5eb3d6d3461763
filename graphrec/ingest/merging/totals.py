"""Totals of plays. Each is the larger of a loaded count and the sum of its listens or songs."""

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import Level
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    look_up,
    max_counts,
    stack,
    sum_counts,
)


def with_song_artists(rows: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """A row with a song belongs to that song's artist."""
    if "song" not in rows or rows.is_empty() or songs["artist"].is_null().all():
        return rows
    artist = look_up(rows["song"], songs["id"], songs["artist"])
    return rows.with_columns(artist=pl.coalesce(artist, "artist") if "artist" in rows else artist)


def recompute_totals(before: Listening, after: Listening) -> Listening:
    """`after`, with totals that fit its listens and songs."""
    for level in ("song", "artist"):
        after = with_totals(before, after, level, table(f"{level}_plays"))
    return after


def with_totals(
    before: Listening, after: Listening, level: Level, counts: pl.DataFrame
) -> Listening:
    """`after`, with the totals of one level. Songs come before artists.

    A loaded count of `before` stands unless one of `counts` replaces it.
    """
    kept = anti_join(loaded_counts(before, level), counts, ["user", level])
    located = sum_counts([own_rows(filter_null(after.listens, "time"), level)], level)
    totals = max_counts([stack([kept, counts]), sum_details(after, level), located], level)
    return after.replace(**{f"{level}_plays": totals})


def loaded_counts(graph: Listening, level: Level) -> pl.DataFrame:
    """The totals that are above the sum of their listens or songs."""
    totals = getattr(graph, f"{level}_plays")
    return anti_join(totals, sum_details(graph, level), totals.columns) if totals.height else totals


def own_rows(rows: pl.DataFrame, level: Level) -> pl.DataFrame:
    """The rows that name a song, or those that name an artist alone."""
    return filter_not_null(rows if level == "song" else filter_null(rows, "song"), level)


def sum_details(graph: Listening, level: Level) -> pl.DataFrame:
    """Each user's plays of each item that are on record as timed listens or as plays of songs."""
    rows = [own_rows(filter_not_null(graph.listens, "time"), level)]
    if level == "artist":
        rows.append(filter_not_null(with_song_artists(graph.song_plays, graph.songs), "artist"))
    return sum_counts(rows, level)
