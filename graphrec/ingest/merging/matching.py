"""Which reports of one song are the same listen."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.data import sources
from graphrec.data.sources import is_from
from graphrec.ingest.merging.clocks import (
    CLOCK_ERROR,
    SHORTEST_SCROBBLE,
    SLACK,
    WINDOW,
    add_times,
)

SAME_ITEM = ["user", "artist", "song"]
_ITEM_APART = 1 << 34  # seconds between items on one time line, which a single search covers
_NEARBY = 5  # plays on each side in which to look for one that two sources share
_STRETCH = 50  # the same, to tell which end of a play they stamp
_NONE = pl.lit(False)


def match_reports(reports: pl.DataFrame, paused: pl.Expr = _NONE) -> pl.DataFrame:
    """The reports with the columns of `add_times`, and one `listen` number for each match.

    That is the `row` of the match's best-timed report. The order of `reports` does not matter.
    Those that are given as `paused`, or prove to be, get that flag and their wider range.
    """
    spotify = is_from(*sources.SPOTIFY)
    rows = (
        _widen(add_times(reports), paused)
        .with_row_index("item")
        .with_columns(
            pl.col("item").min().over(SAME_ITEM).cast(pl.Int64),
            length=pl.when(spotify).then("seconds"),
            moment=pl.coalesce("began", "stamp"),
        )
        .sort("item", "kind", "length", "moment", "time", "plays", "latitude", "longitude")
        .with_row_index("row")
    )
    matcher = _Matcher(rows)
    matcher.join_repeats()
    families = sorted(rows["family"].unique())
    for family in families:
        matcher.join_coarse(family)
    for family in families[1:]:
        matcher.join_family(family)
    paused |= pl.col("row").is_in(matcher.paused)
    return _widen(rows, paused).with_columns(listen=matcher.find_leaders(), paused=paused)


class _Matcher:
    """Joins reports into listens. Each row points to a leader: a better-timed report, or itself."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows, self._leaders = rows, np.arange(rows.height)
        self.paused: list[int] = []

    def find_leaders(self) -> NDArray:
        """For each row, the one at the end of its chain of leaders."""
        while ((next_up := self._leaders[self._leaders]) != self._leaders).any():
            self._leaders = next_up
        return self._leaders

    def join_repeats(self) -> None:
        """An export may hold a listen twice, seconds apart. A table is taken at its word."""
        alike = (pl.col(c).eq_missing(pl.col(c).shift()) for c in ("item", "kind", "length"))
        close = self._rows.filter(
            *alike,
            pl.col("moment").diff() < SHORTEST_SCROBBLE,
            pl.col("song").is_not_null(),
            is_from(*sources.EXPORTS),
        )
        moments = self._rows["moment"].to_numpy()
        for row in close["row"]:
            if moments[row] - moments[first := self._leaders[row - 1]] < SHORTEST_SCROBBLE:
                self._leaders[row] = first

    def join_coarse(self, family: int) -> None:
        """A time without seconds goes with its source's exact time in that minute."""
        exact = self._rows.filter(pl.col("kind") == 2 * family)
        coarse = self._select_unmatched().filter(pl.col("kind") == 2 * family + 1)
        self._join(_pair(exact, coarse, pl.col("stamp") - 59, pl.col("stamp"), time="stamp"))

    def join_family(self, family: int) -> None:
        """Each listen of the better-timed sources takes at most one of this source's reports."""
        unmatched = self._select_unmatched()
        own = unmatched.filter(pl.col("family") == family)
        better = unmatched.filter(pl.col("family") < family)
        start, end, stamp = pl.col("start"), pl.col("end"), pl.col("stamp")
        if own.select(is_from(*sources.SERVICES).any()).item():
            # Two services hold two plays, unless those ran at once.
            self._join(_pair(better, own, start - SLACK, end + CLOCK_ERROR))
            return
        paused = _find_paused(better, own)
        self.paused += paused
        better = _widen(better, pl.col("row").is_in(paused))
        pairs = _pair(better, own, pl.col("earliest"), pl.col("latest"))
        self._join(pairs)
        # An offline play may have been scrobbled only when the device next connected.
        offline = better.drop_nulls("began").filter(~pl.col("row").is_in(list(pairs.values())))
        rest = self._select_unmatched().filter(pl.col("family") == family)
        self._join(_pair(offline, rest, stamp - WINDOW, stamp + SLACK))

    def _select_unmatched(self) -> pl.DataFrame:
        return self._rows.filter(self._leaders == np.arange(self._rows.height))

    def _join(self, pairs: dict[int, int]) -> None:
        self._leaders[list(pairs)] = list(pairs.values())


def _pair(
    leaders: pl.DataFrame, others: pl.DataFrame, first: pl.Expr, last: pl.Expr, time: str = "start"
) -> dict[int, int]:
    """The leader of each of the `others` that gets one, by `row`.

    Each leader takes the earliest free row from `first` to `last`, which makes the most pairs.
    """
    if leaders.is_empty() or others.is_empty():
        return {}
    line = pl.col("item") * _ITEM_APART
    others = others.select("row", at=line + pl.col(time)).sort("at", "row")
    ranges = leaders.select("row", first=line + first, last=line + last).sort("last", "row")
    ranges = ranges.with_columns(
        first=others["at"].search_sorted(ranges["first"], "left"),
        last=others["at"].search_sorted(ranges["last"], "right"),
    ).filter(pl.col("first") < pl.col("last"))
    taken: dict[int, int] = {}
    for leader, position, stop in ranges.iter_rows():
        while position in taken:
            position += 1
        if position < stop:
            taken[position] = leader
    return dict(zip(others["row"].gather(list(taken)), taken.values(), strict=True))


def _find_paused(plays: pl.DataFrame, reports: pl.DataFrame) -> list[int]:
    """The rows of the plays that may have been paused for long, to judge by another's `reports`.

    The other source seems to lack such a play, though it has one nearby. Immediate repeats of the
    song are included, since each may have paired with the next one's report.
    """
    pairs = _pair(plays, reports, pl.col("earliest"), pl.col("latest"))
    starts = dict(reports.select("row", "start").iter_rows())
    found = {play: starts[report] for report, play in pairs.items()}
    lag = pl.col("row").replace_strict(found, default=None, return_dtype=pl.Int64) - pl.col("start")
    # A pause comes between two other sources only if they stamp opposite ends of a play. Short
    # tracks do not show that, so a quarter of the shared plays in a wider stretch may do so.
    is_far = lag.abs() > SLACK
    is_opposite = is_far | (_average_around(is_far, _STRETCH) >= 0.25)
    is_telling = lag.is_not_null() & (is_from(*sources.SPOTIFY) | is_opposite)
    nearby = _average_around(is_telling, _NEARBY) > 0
    is_apart = (pl.col("earliest_paused") > pl.col("latest_paused").shift()).fill_null(True)
    rows = plays.sort("user", "end", "start", pl.col("song").cast(pl.String)).with_columns(
        lacking=lag.is_null() & nearby.over("user", "family"),
        repeats=is_apart.cum_sum().over("item"),
    )
    return rows.filter(pl.col("lacking").any().over("item", "repeats"))["row"].to_list()


def _average_around(flags: pl.Expr, reach: int) -> pl.Expr:
    """The share of true flags within `reach` rows of each row, nulls aside."""
    return flags.cast(pl.Float64).rolling_mean(2 * reach + 1, center=True, min_samples=1)


def _widen(rows: pl.DataFrame, paused: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(
        pl.when(paused).then(f"{edge}_paused").otherwise(edge).alias(edge)
        for edge in ("earliest", "latest")
    )
