"""Totals of plays. Each is the larger of a loaded count and the sum of its listens or songs."""

from collections.abc import Sequence

import polars as pl

from graphrec.data.tables import PLACE, Listening, table
from graphrec.data.vocabulary import Level
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    look_up,
    max_counts,
    semi_join,
    stack,
    sum_counts,
)

HAS_PLACE = pl.any_horizontal(pl.col(*PLACE).is_not_null())
# A row of `listens` that stands for an undated count, which the pair's listens or songs reached.
IS_ABSORBED_COUNT = pl.col("time").is_null() & ~HAS_PLACE
_TELLING_MATCHES = 3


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
    before: Listening,
    after: Listening,
    level: Level,
    counts: pl.DataFrame,
    undated: Sequence[pl.DataFrame] = (),
) -> Listening:
    """`after`, with the totals of one level. Songs come before artists.

    A loaded count of `before` stands unless one of `counts` replaces it. `undated` has the new
    rows with no time that went into those.
    """
    pair, details = ["user", level], sum_details(after, level)
    kept = anti_join(loaded_counts(before, level), counts, pair)
    untimed = own_rows(filter_null(after.listens, "time"), level)
    located, absorbed = sum_counts([untimed.filter(HAS_PLACE)], level), untimed.filter(~HAS_PLACE)
    once = absorbed.select(*pair, pl.col("plays").clip(upper_bound=1)).unique()
    totals = max_counts([stack([kept, counts]), details, located, once], level)
    after = after.replace(**{f"{level}_plays": totals})

    # Listens that reach a count may be other plays, and their first must not pass for a find.
    if details.height:
        once = stack([once, _drop_summaries(sum_counts([kept, *undated], level), details)])
    reached = semi_join(semi_join(details, once, pair), totals, totals.columns)
    new = table("listens", anti_join(reached, located, pair).with_columns(plays=1))
    if absorbed.is_empty() and new.is_empty():
        return after
    others = anti_join(after.listens, absorbed, ["user", "artist", "song", "time", *PLACE])
    return after.replace(listens=stack([others, with_song_artists(new, after.songs)]))


def _drop_summaries(counts: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    """The counts, less those of users whose details plainly hold the very same plays."""
    if counts.is_empty():
        return counts
    both = counts.join(details.rename({"plays": "sum"}), counts.columns[:2], "left")
    plays, total = pl.col("plays"), pl.col("sum").fill_null(0)
    matches = ((plays == total) & (plays > 1)).sum()
    is_summary = ((plays <= total).all() & (matches >= _TELLING_MATCHES)).over("user")
    return both.filter(~is_summary).drop("sum")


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
