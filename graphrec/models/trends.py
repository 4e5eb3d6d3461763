"""What is new in the data, measured from its own present.

An age is the share of all first listens that came later. So an old data set, a quiet month or one
stray recent listen ages nothing. Only the words of reasons go by the calendar.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.data.play_times import DAY, MONTH
from graphrec.models.popular import popular_reason
from graphrec.results import Reason

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

HALF_LIVES = (0.004, 0.016, 0.064, 0.25)

_WHEN = {"this week": 7, "last week": 14, "this month": MONTH}  # under so many days ago
_STEPS = 2000  # of the timeline
_SHORTEST_HALF_LIFE = 20  # first listens
_RISE = 1.5
_STALE = 7  # days: if the graph has moved on so far, the build's month is no longer this month


class Trends(NamedTuple):
    """Each item's new listeners over time. The last item stands for any that came later."""

    timeline: NDArray  # days, with equally many first listens between each two
    present: NDArray  # the day of the latest listen
    lifts: NDArray  # half-lives × items: the log of its recent share over its share of all time
    monthly: NDArray  # its new listeners, at the second half-life
    newest: NDArray  # how many of its first listens are within the third half-life
    oldest: NDArray  # the age of its first listener
    mean_age: NDArray
    rising: NDArray  # whether it gained more than its share of last month's new listeners

    @classmethod
    def of(cls, data: Dataset) -> Trends | None:
        """The trends of a dataset, if it says when anything was first heard."""
        if data.play_times is None or not has_first_listens(data):
            return None
        days, items, count = to_days(data.play_times.found), data.plays.indices, len(data.items) + 1
        timeline, present = _make_timeline(days), to_days(np.array([find_latest(data)]))
        ages, listeners = _find_ages(timeline, days), np.append(data.counted_listeners, 0)
        timed, lifts = np.bincount(items, days > 0, count), []
        for half_life in HALF_LIVES:
            recent = count_recent(data, half_life, ages)
            prior = 0.3 * timed.sum() / recent.sum()
            lifts.append(np.log((recent * (prior / 0.3) + prior) / (timed + prior)))
        oldest = np.zeros(count, np.float32)
        np.maximum.at(oldest, items, ages)
        settled = data.play_times.settled.repeat(np.diff(data.plays.indptr))
        gained = np.bincount(items, (days > present - MONTH) & (days >= settled), count)
        expected = timed * gained.sum() / timed.sum()
        return cls(
            timeline,
            present,
            np.array(lifts, np.float32),
            count_trending(data, HALF_LIVES[1], ages).astype(np.float32),
            np.bincount(items[(days > 0) & (ages <= HALF_LIVES[2])], minlength=count),
            oldest,
            (np.bincount(items, ages, count) / np.maximum(listeners, 1)).astype(np.float32),
            (gained >= 2) & (gained >= _RISE * expected + 1),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Trends | None:
        """The trends in a build's arrays, if it has any."""
        if "trends.timeline" not in arrays:
            return None
        return cls(*(arrays[f"trends.{name}"] for name in cls._fields))

    def to_arrays(self) -> dict[str, NDArray]:
        """Named arrays that `from_arrays` reads back."""
        return {f"trends.{name}": array for name, array in self._asdict().items()}

    def find_ages(self, days: NDArray) -> NDArray:
        """From 0 for the present to 1 for the oldest, or for an unknown day."""
        return _find_ages(self.timeline, days)

    def find_today(self, latest: int) -> float:
        """The present, given the time of any listen that is newer than the build."""
        return max(self.present.item(), latest / DAY)

    def is_fresh(self, today: float) -> bool:
        """Whether what was rising at the build may be said to be rising today."""
        return today - self.present.item() <= _STALE

    def explain_place(self, row: int, listeners: int, contribution: float) -> Reason:
        """Why an item that is not rising is on a list of what is trending."""
        reason = popular_reason(listeners, contribution)
        if newest := min(int(self.newest[row]), listeners):
            reason.name += f", {newest:,} of them recent"
        return reason


def has_first_listens(data: Dataset) -> bool:
    """Whether the data says when anybody first heard anything."""
    return data.play_times is not None and bool(data.play_times.found.any())


def find_latest(data: Dataset) -> int:
    """The Unix time of the latest listen that can have happened, or 0."""
    return 0 if data.play_times is None else int(data.play_times.last.max(initial=0))


def count_recent(data: Dataset, half_life: float, ages: NDArray | None = None) -> NDArray:
    """Each item's listeners, each counting half for every `half_life` since they first heard it."""
    assert data.play_times is not None
    days = to_days(data.play_times.found)
    ages = _find_ages(_make_timeline(days), days) if ages is None else ages
    half_life = max(half_life, _SHORTEST_HALF_LIFE / np.count_nonzero(days))
    weights = np.exp2(-ages / half_life, dtype=np.float64) * (days > 0)
    return np.bincount(data.plays.indices, weights, len(data.items) + 1)


def count_trending(data: Dataset, half_life: float, ages: NDArray | None = None) -> NDArray:
    """`count_recent`, but 0 with one timed listener: it would tell what that person found."""
    assert data.play_times is not None
    timed = np.bincount(data.plays.indices, data.play_times.found > 0, len(data.items) + 1)
    return count_recent(data, half_life, ages) * (timed > 1)


def rising_reason(contribution: float) -> Reason:
    """The reason that an item is gaining listeners."""
    return Reason("rising", "", "this month", contribution)


def to_when(days_ago: NDArray) -> NDArray:
    """All that friends are told of the time of a find. After a month that is nothing."""
    return np.array([*_WHEN, ""], object)[np.searchsorted([*_WHEN.values()], days_ago, "right")]


def to_days(seconds: NDArray) -> NDArray:
    """Unix times as days, to about three minutes."""
    return (seconds / DAY).astype(np.float32)


def _make_timeline(days: NDArray) -> NDArray:
    known = np.sort(days[days > 0])
    return known[np.linspace(0, len(known) - 1, _STEPS).round().astype(int)]


def _find_ages(timeline: NDArray, days: NDArray) -> NDArray:
    return (1 - timeline.searchsorted(days, "right") / len(timeline)).astype(np.float32)
