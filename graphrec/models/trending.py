"""Items by their new listeners: the baseline for data with times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from graphrec.errors import DataError
from graphrec.models.base import Model, Ranked, Settings
from graphrec.models.fitted import Fitted, take_row
from graphrec.models.query import Query
from graphrec.models.trends import HALF_LIVES, Trends, count_trending, rising_reason
from graphrec.models.view import Candidate, GraphView, best_rows

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class TrendingSettings(Settings):
    """The settings of `trending`."""

    half_life: float = Field(
        HALF_LIVES[1], ge=0.001, le=1, description="as a share of all first listens"
    )


class Trending(Model[TrendingSettings]):
    """Every user gets the items that most people began to hear lately."""

    settings_type = TrendingSettings
    reads = frozenset({"time"})
    needs_shared_items = False
    _version = "3"

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"half_life": HALF_LIVES}

    def fit(self, data: Dataset) -> Fitted:
        if not (trends := Trends.of(data)):
            raise DataError(
                f"Model trending needs listens with times, and no {data.level} has any. "
                "Load some, or use -m popular."
            )
        recent = count_trending(data, self.settings.half_life)[:-1]
        return Fitted(arrays={"recent": recent, **trends.to_arrays()})

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        trends = view.load_arrays(Trends.from_arrays)
        assert trends
        is_fresh = trends.is_fresh(trends.find_today(view.find_latest_time()))
        found = view.top_items(view.arrays["recent"], query)
        for item in found:
            row = view.items.row[item.id]
            if is_fresh and trends.rising[row]:
                item.because = [rising_reason(item.score)]
            else:
                item.because = [trends.explain_place(row, item.listeners or 0, item.score)]
        return found

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        scores, n = fitted.arrays["recent"], max(sizes)
        chart = best_rows(scores, rows[:0], data.listeners, len(scores))
        items = np.full((len(rows), n), -1, np.int32)
        for row, listed in zip(rows, items, strict=True):
            known = take_row(data.excluded, row)[0]
            found = np.setdiff1d(chart[: n + len(known)], known, assume_unique=True)[:n]
            listed[: len(found)] = found
        return Ranked(items, np.append(scores, 0.0)[items]).cut(sizes)
