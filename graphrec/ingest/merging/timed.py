"""Count a timed listen once, however many exports hold it.

A report is one source's row for a listen. The stored row is the richest report, with the others
in `duplicates`. Each load matches all of them anew, so the outcome depends on which exports were
loaded and not on their order.
"""

from collections.abc import Sequence

import polars as pl

from graphrec.data.repeats import flag_repeated
from graphrec.data.sources import EXPORTS, IS_COARSE, IS_DAY, SPOTIFY, is_from
from graphrec.data.tables import PLACE, REPORT, Id, Text, table
from graphrec.ingest.merging.frames import filter_not_null, filter_null, is_in, stack
from graphrec.ingest.merging.matching import SAME_ITEM, match_reports

SAME_LISTEN = [*SAME_ITEM, "time", "source"]
# Spotify gives several plays one time, and they differ in their length or their start.
_TELLING = [pl.when(is_from(*SPOTIFY)).then(name).alias(name) for name in ("seconds", "began")]
# As the file wrote it, in whichever zone it was then read.
CLOCK = (pl.col("time") + pl.col("utc_offset").fill_null(0)).alias("clock")
_FLAGS = ("has_seconds", "credit", "recredited")

_RICHNESS = [
    pl.col("plays"),
    pl.col("latitude").is_not_null(),
    pl.col("state").is_not_null(),
    pl.col("country").is_not_null(),
]


def unpack(listens: pl.DataFrame) -> pl.DataFrame:
    """The reports of timed listens, each as a row of its own."""
    packed = filter_not_null(listens, "duplicates")
    if packed.is_empty():
        return listens
    others = packed.select(*SAME_ITEM, "duplicates", plays=1).explode("duplicates")
    richest = table("listens", listens.drop("duplicates"))
    return stack([richest, table("listens", others.unnest("duplicates"))])


def drop_repeats(reports: pl.DataFrame) -> pl.DataFrame:
    """Of equal reports from one kind of export, the richest. The rows of a day are no repeats."""
    rows = _drop_equal(reports.filter(~IS_DAY), CLOCK)
    if rows["utc_offset"].is_not_null().any():
        rows = _drop_equal(rows, pl.col("time"))
    return stack([rows, reports.filter(IS_DAY)])


def _drop_equal(reports: pl.DataFrame, time: pl.Expr) -> pl.DataFrame:
    key = [*map(pl.col, [*SAME_ITEM, "source"]), time]
    repeated = flag_repeated(reports.select(key))
    if not repeated.any():
        return reports
    zoned, length = pl.col("utc_offset").is_not_null(), _TELLING[0]
    is_local = pl.col("zone_unknown").is_not_null()
    rows = (
        reports.filter(repeated)
        .with_columns(pl.col(_FLAGS).max().over(key))
        .with_columns(zone_unknown=pl.when(is_local.all().over(key)).then(True))
        .filter(length.is_not_null() | length.is_null().all().over(key))  # format 1 kept none
        .sort(
            zoned, *_RICHNESS, pl.col("album").is_not_null(), descending=True, maintain_order=True
        )
        .filter(pl.struct(*key, *_TELLING).is_first_distinct())
    )
    return stack([reports.filter(~repeated), rows])


def count_new(reports: pl.DataFrame, known: pl.DataFrame) -> int:
    """How many of the reports are not among those `known`."""
    if known.is_empty():
        return reports.height
    new, old = (rows.select(*SAME_ITEM, "source", CLOCK, *_TELLING) for rows in (reports, known))
    return new.join(old, new.columns, "anti", nulls_equal=True).height


def keep_richest(listens: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """For each key, the row with most plays and the finest place; of equal ones, the first."""
    repeated = listens.select(key).is_duplicated()
    if not repeated.any():
        return listens
    best_first = listens.filter(repeated).sort(_RICHNESS, descending=True, maintain_order=True)
    return stack([listens.filter(~repeated), best_first.unique(key, keep="first")])


def find_mixed_users(reports: pl.DataFrame) -> pl.Series:
    """The users with reports from several sources, or from one in two precisions."""
    kind = pl.col("source").to_physical() * 2 + IS_COARSE
    kinds = reports.select("user", kind=kind)
    if kinds["kind"].min() == kinds["kind"].max():
        return reports["user"].clear()
    mixed = kinds.group_by("user").agg(pl.col("kind").min() != pl.col("kind").max())
    return mixed.filter("kind")["user"]


def pack(reports: pl.DataFrame) -> pl.DataFrame:
    """One row for each listen. It takes all of a user's reports to tell a source's zone."""
    doubtful = is_from(*EXPORTS) | is_in("user", find_mixed_users(reports))
    if (rows := reports.filter(doubtful)).is_empty():
        return reports
    rows = match_reports(rows).sort([*_RICHNESS, -pl.col("row").cast(pl.Int64)], descending=True)
    is_richest = pl.col("listen").is_first_distinct()
    others = rows.filter(~is_richest).sort("row").cast({Id: Text}).group_by("listen")
    duplicates = others.agg(duplicates=pl.struct(*REPORT))
    listens = rows.filter(is_richest).drop("duplicates").join(duplicates, "listen", "left")
    return stack([reports.filter(~doubtful), table("listens", listens)])


def recount_merged(listens: pl.DataFrame, merged: pl.Expr) -> pl.DataFrame:
    """Stored listens, matched and added up anew after the `merged` ones were given other items."""
    merged |= is_in("user", listens.drop_nulls("duplicates")["user"].unique())
    merged |= is_in("user", find_mixed_users(listens))
    rows = unpack(listens.filter(merged).drop_nulls("time"))
    timed = stack([drop_repeats(rows.filter(~IS_DAY)), sum_by_place(rows.filter(IS_DAY))])
    counts = sum_by_place(filter_null(listens.filter(merged), "time"))
    return stack([pack(timed), counts, listens.filter(~merged)])


def sum_by_place(counts: pl.DataFrame) -> pl.DataFrame:
    """One row for each user, item, place and day, if they have one."""
    groups = counts.group_by(*SAME_ITEM, "time", *PLACE)
    return table(
        "listens", groups.agg(pl.col("plays").sum(), pl.col("source").cast(pl.String).min())
    )
