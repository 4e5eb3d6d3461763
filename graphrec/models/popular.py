"""Items by their number of listeners: the baseline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.base import Model, Ranked, Settings
from graphrec.models.fitted import Fitted, take_row
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.results import Reason

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class Popular(Model[Settings]):
    """Every user gets the most heard items that they do not know."""

    needs_build = False

    def fit(self, data: Dataset) -> Fitted:
        return Fitted()

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        return [
            Candidate(item, float(listeners), [popular_reason(listeners, listeners)], listeners)
            for item, listeners in view.most_heard(query.profile.excluded, query.n).items()
        ]

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        items = np.full((len(rows), max(sizes)), -1, np.int32)
        for row, listed in zip(rows, items, strict=True):
            found = data.most_heard(take_row(data.excluded, row)[0], len(listed))
            listed[: len(found)] = found
        return Ranked(items, np.append(data.listeners, 0.0)[items]).cut(sizes)


def popular_reason(listeners: int, contribution: float) -> Reason:
    """The reason that an item has so many listeners."""
    name = f"{listeners:,} listener{'s' * (listeners != 1)}"
    return Reason("popular", "", name, float(contribution))
