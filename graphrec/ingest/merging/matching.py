"""Which reports of one song are the same listen."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.ingest.merging import sources
from graphrec.ingest.merging.clocks import (
    CLOCK_ERROR,
    PLAY_ORDER,
    SHORTEST_SCROBBLE,
    SLACK,
    WINDOW,
    add_times,
)
from graphrec.ingest.merging.sources import is_from

SAME_ITEM = ["user", "artist", "song"]
_ITEM_APART = 1 << 34  # seconds, so that all items fit on one time line


def match_reports(reports: pl.DataFrame) -> pl.DataFrame:
    """The reports with the columns of `add_times`, and one `listen` number for each match.

    That is the `row` of the match's best-timed report. The order of `reports` does not matter.
    """
    spotify = is_from(*sources.SPOTIFY)
    rows = (
        add_times(reports)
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
    earliest = _reach_back(matcher.paused)
    return rows.with_columns(listen=matcher.find_leaders(), earliest=earliest)


class _Matcher:
    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows, self._leaders = rows, np.arange(rows.height)
        self.paused: list[int] = []  # the rows that some source may have stamped long before

    def find_leaders(self) -> NDArray:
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
        self._pair(exact, pl.col("stamp") - 59, pl.col("stamp"), coarse, "stamp")

    def join_family(self, family: int) -> None:
        """Each listen of the better families takes at most one of this family's."""
        unmatched = self._select_unmatched()
        own = unmatched.filter(pl.col("family") == family)
        better = unmatched.filter(pl.col("family") < family)
        start, end, stamp = pl.col("start"), pl.col("end"), pl.col("stamp")
        if own.select(is_from(*sources.SERVICES).any()).item():
            # Two services hold two plays, unless those ran at once.
            self._pair(better, start - SLACK, end + CLOCK_ERROR, own, "start")
            return
        taken = self._pair(better, pl.col("earliest"), pl.col("latest"), own, "start")
        if paused := _find_paused(better, taken):
            self.paused += paused
            self._leaders[own["row"].to_numpy()] = own["row"]
            taken = self._pair(better, _reach_back(paused), pl.col("latest"), own, "start")
        # An offline play may have been scrobbled only when the device next connected.
        offline = better.filter(pl.col("began").is_not_null(), ~pl.col("row").is_in(taken))
        rest = self._select_unmatched().filter(pl.col("family") == family)
        self._pair(offline, stamp - WINDOW, stamp + SLACK, rest, "start")

    def _select_unmatched(self) -> pl.DataFrame:
        return self._rows.filter(self._leaders == np.arange(self._rows.height))

    def _pair(
        self, leaders: pl.DataFrame, first: pl.Expr, last: pl.Expr, others: pl.DataFrame, time: str
    ) -> list[int]:
        """Give each leader the earliest free row in its range, which makes the most pairs."""
        line = pl.col("item") * _ITEM_APART
        others = others.select("row", at=line + pl.col(time)).sort("at", "row")
        ranges = leaders.select("row", first=line + first, last=line + last).sort("last", "row")
        ranges = ranges.with_columns(
            first=others["at"].search_sorted(ranges["first"], "left"),
            last=others["at"].search_sorted(ranges["last"], "right"),
        ).filter(pl.col("first") < pl.col("last"))
        pairs: dict[int, int] = {}
        for leader, position, stop in ranges.iter_rows():
            while position in pairs:
                position += 1
            if position < stop:
                pairs[position] = leader
        self._leaders[others["row"].to_numpy()[list(pairs)]] = list(pairs.values())
        return list(pairs.values())


def _find_paused(plays: pl.DataFrame, taken: list[int]) -> list[int]:
    """The plays that a source lacks though it has the one before or after, with their repeats.

    It would have those too, so it may have stamped them before a long pause.
    """
    rows = plays.filter(pl.col("queued").is_not_null()).sort("user", *PLAY_ORDER)
    is_taken = pl.col("row").is_in(taken)
    beside = pl.any_horizontal(is_taken.shift(by).over("user") for by in (-1, 1))
    is_apart = (pl.col("queued") - pl.col("latest").shift() > 0).fill_null(True)
    rows = rows.with_columns(lacking=~is_taken & beside, run=is_apart.cum_sum().over("item"))
    return rows.filter(pl.col("lacking").any().over("item", "run"))["row"].to_list()


def _reach_back(paused: list[int]) -> pl.Expr:
    return pl.when(pl.col("row").is_in(paused)).then("queued").otherwise("earliest")
