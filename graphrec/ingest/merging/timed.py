"""Count a timed listen once, however many exports hold it.

A stored listen remembers the ones that it absorbed, in its source: `spotify-extended+lastfm@-213`
was also scrobbled 213 seconds earlier. Each load matches all of them anew, so the outcome depends
on which exports were loaded and not on their order.
"""

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from graphrec.data.tables import PLACE, TIMING, Count, table
from graphrec.ingest.merging.frames import stack

WINDOW = 15 * 60  # seconds; Spotify stamps the end of a play and scrobblers its start
SPOTIFY_FORMS = ("spotify-extended", "spotify-account")
SAME_ITEM = ["user", "artist", "song"]
SAME_LISTEN = [*SAME_ITEM, "time", "source"]
# A table's count for a whole day, which may have a row for each place.
IS_DAY = (pl.col("source").eq_missing("table")) & (pl.col("time") % 86_400 == 0)

_RICHNESS = [
    pl.col("plays"),
    pl.col("latitude").is_not_null(),
    pl.col("state").is_not_null(),
    pl.col("country").is_not_null(),
]


def unpack(listens: pl.DataFrame) -> pl.DataFrame:
    """Timed listens, with the absorbed ones as rows of their own again."""
    packed = listens.drop_nulls("duplicates")
    if packed.is_empty():
        return listens
    absorbed = packed.select(*SAME_ITEM, "album", "duplicates", plays=1).explode("duplicates")
    kept = table("listens", listens.drop("duplicates"))
    return stack([kept, table("listens", absorbed.unnest("duplicates"))])


def drop_repeats(listens: pl.DataFrame) -> pl.DataFrame:
    """Of equal listens from one kind of export, the richest. The rows of a day are no repeats."""
    return stack([keep_richest(listens.filter(~IS_DAY), SAME_LISTEN), listens.filter(IS_DAY)])


def keep_richest(listens: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """For each key, the row with most plays and the finest place; of equal ones, the first."""
    repeated = listens.select(key).is_duplicated()
    if not repeated.any():
        return listens
    best_first = listens.filter(repeated).sort(_RICHNESS, descending=True, maintain_order=True)
    return stack([listens.filter(~repeated), best_first.unique(key, keep="first")])


def pack(listens: pl.DataFrame) -> pl.DataFrame:
    """Match listens across kinds of export, one to one, and keep the richest of each match."""
    if listens["source"].n_unique() < 2:
        return listens
    mixed = listens.select(pl.col("source").n_unique().over(SAME_ITEM) > 1).to_series()
    source = pl.col("source").cast(pl.String).fill_null("table")
    extended, account = (source == form for form in SPOTIFY_FORMS)
    rows = (
        listens.filter(mixed)
        .with_row_index("item")
        .with_columns(pl.col("item").min().over(SAME_ITEM), source)
        .sort("item", ~extended, ~account, "source", "time")
    )
    leaders = _match_in_time(
        rows["item"].to_list(), rows["source"].to_list(), rows["time"].to_list()
    )
    matches = (
        rows.with_columns(leader=pl.Series(leaders, dtype=Count))
        .sort([*_RICHNESS, extended, ~account, "source"], descending=True)
        .group_by("leader")
        .agg(
            pl.exclude("duplicates").first(),
            duplicates=pl.struct("source", *TIMING).slice(1).sort(),
        )
        .with_columns(pl.when(pl.col("duplicates").list.len() > 0).then("duplicates"))
    )
    return stack([listens.filter(~mixed), table("listens", matches)])


def _match_in_time(items: Sequence[int], sources: Sequence[str], times: Sequence[int]) -> list[int]:
    """For each row, the first row of its match. Rows come by item, then source, then time."""
    leaders = list(range(len(items)))
    for _, rows in groupby(range(len(items)), items.__getitem__):
        earlier: list[int] = []
        for source, group in groupby(rows, sources.__getitem__):
            # Only extended history comes before account data, which drops the seconds.
            before, after = (0, 59) if source == SPOTIFY_FORMS[1] else (WINDOW, WINDOW)
            unmatched, free = [], 0
            for row in group:
                while free < len(earlier) and times[earlier[free]] < times[row] - before:
                    free += 1
                if free < len(earlier) and times[earlier[free]] <= times[row] + after:
                    leaders[row] = earlier[free]
                    free += 1
                else:
                    unmatched.append(row)
            earlier = sorted(earlier + unmatched, key=times.__getitem__)
    return leaders


def recount_merged(listens: pl.DataFrame) -> pl.DataFrame:
    """Stored listens, matched and added up anew after a merge gave several the same item."""
    rows = unpack(listens.drop_nulls("time"))
    timed = [keep_richest(rows.filter(~IS_DAY), SAME_LISTEN), sum_by_place(rows.filter(IS_DAY))]
    return stack([pack(stack(timed)), sum_by_place(listens.filter(pl.col("time").is_null()))])


def sum_by_place(counts: pl.DataFrame) -> pl.DataFrame:
    """One row for each user, item, place and day, if they have one."""
    groups = counts.group_by(*SAME_ITEM, "time", *PLACE)
    return table(
        "listens", groups.agg(pl.col("plays").sum(), pl.col("source").cast(pl.String).min())
    )
