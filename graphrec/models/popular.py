"""Items by their number of listeners: the baseline, and what fills a short list."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphrec.data.profile import Profile
from graphrec.models.base import Fitted, Model, Ranked, Settings
from graphrec.models.view import Candidate, GraphView, Reason

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from graphrec.data.dataset import Dataset


class Popular(Model[Settings]):
    settings_type = Settings

    def fit(self, data: Dataset) -> Fitted:
        return Fitted()

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        import numpy as np

        items = np.full((len(rows), n), -1, np.int32)
        for place, row in enumerate(rows):
            found = most_heard(data, row, n)
            items[place, : len(found)] = found
        return Ranked(items, np.append(data.listeners, 0.0)[items])

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        return [
            Candidate(item.id, item.name, item.listeners, item.score, [popularity(item.listeners)])
            for item in view.popular(profile.excluded, n)
        ]


def popularity(listeners: int, contribution: float | None = None) -> Reason:
    name = f"{listeners:,} listener{'s' * (listeners != 1)}"
    return Reason("popular", "", name, float(listeners) if contribution is None else contribution)


def most_heard(data: Dataset, row: int, n: int, taken: NDArray | None = None) -> NDArray:
    """The n most popular items that are neither excluded for this user nor taken."""
    import numpy as np

    barred = data.excluded.indices[slice(*data.excluded.indptr[row : row + 2])]
    if taken is not None:
        barred = np.concatenate([barred, taken])
    free = np.ones(min(n + len(barred), len(data.items)), bool)
    places = data.tie_rank[barred]
    free[places[places < len(free)]] = False
    return data.by_popularity[np.flatnonzero(free)[:n]]
