"""Tell whether two users' listens are one person's: the same songs at the same moments."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from graphrec.ingest.merging.clocks import count_within, pair_nearby
from graphrec.ingest.merging.frames import is_in
from graphrec.ingest.readers.reading import DAY

_TELLING_SONGS = 20  # fewer can coincide in two people's histories


class Overlap(NamedTuple):
    """The times of an `owner`'s listens, of another `user`'s, and of the owner's that both have."""

    owner: str
    user: str
    owner_times: pl.Series
    user_times: pl.Series
    shared: pl.Series

    def covers_user(self) -> bool:
        """Whether most of the user's listens in the owner's period are shared."""
        return 2 * len(self.shared) > count_within(self.user_times, self.owner_times)

    def covers_owner(self) -> bool:
        """Whether most of the owner's listens in the user's period are shared."""
        return 2 * len(self.shared) > count_within(self.owner_times, self.user_times)

    def covers_owners_days(self) -> bool:
        """The same, on just the days when the user has listens: daily dumps may lie far apart."""
        days = (self.user_times // DAY).implode()
        return 2 * len(self.shared) > (self.owner_times // DAY).is_in(days).sum()


def pair_listens(own: pl.DataFrame, others: pl.DataFrame, seconds: int) -> pl.DataFrame:
    """Each `owner`'s listens, by `song` and `time`, that another `user` has within `seconds`."""
    own = own.select("song", owner="user", start="time").drop_nulls().unique()
    others = others.select("user", "song", start="time").filter(is_in("song", own["song"].unique()))
    gap = (pl.col("start") - pl.col("start_other")).abs()
    pairs = pair_nearby(others, own, ["song"], seconds)
    pairs = pairs.filter(gap <= seconds, pl.col("user") != pl.col("owner"))
    nearest = pairs.sort(gap, "start_other").unique(
        ["owner", "user", "song", "start"], keep="first"
    )
    return nearest.select("owner", "user", "song", time="start_other")


def find_overlaps(own: pl.DataFrame, others: pl.DataFrame, seconds: int) -> Iterator[Overlap]:
    """The pairs of users who share listens on more songs than chance explains."""
    by_pair = pair_listens(own, others, seconds).group_by("owner", "user")
    pairs = by_pair.agg(pl.col("time").unique(), songs=pl.col("song").n_unique())
    pairs = pairs.filter(pl.col("songs") >= _TELLING_SONGS).sort("songs", "owner", descending=True)
    own, others = own.select("user", "time"), others.select("user", "time")
    others = others.filter(is_in("user", pairs["user"]))
    for owner, user, shared, _ in pairs.iter_rows():
        times = own.filter(user=owner)["time"].unique(), others.filter(user=user)["time"].unique()
        yield Overlap(owner, user, *times, pl.Series(shared))
