"""Item-based models: what lies next to the items that a user knows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from graphrec.data.profile import Profile
from graphrec.models.base import Fitted, Model, Ranked, Settings
from graphrec.models.user_settings import Alpha, Neighbours, Power
from graphrec.models.view import Candidate, GraphView, Reached, Reason

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset

PART = "item"


class ItemSettings(Settings):
    query_keys = Settings.query_keys | {"q"}

    neighbours: Neighbours = Field(100, description="how many are kept for each known item")
    alpha: Alpha = Field(0.2, description="the candidate's share of the denominator")
    shrink: float = Field(0.0, ge=0, description="added to the denominator")
    q: Power = Field(1.0, description="the power of a similarity in a score")


class ItemNeighbours(Model[ItemSettings]):
    settings_type = ItemSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "neighbours": (50, 100, 200, 400),
            "alpha": (0, 0.15, 0.3, 0.5),
            "shrink": (0, 5, 20, 100),
            "q": (0.5, 1, 2, 3),
        }

    def fit(self, data: Dataset) -> Fitted:
        if self.settings.neighbours == "all":
            return Fitted()
        if data.test_users is None:
            return Fitted(item_edges={PART: self._nearest(data, self.settings.neighbours)})
        import numpy as np
        from scipy.sparse import csr_array

        known = np.zeros(len(data.items), bool)
        known[data.heard[data.users.rows_of(data.test_users)].indices] = True
        edges = self._nearest(data, self.settings.neighbours, np.flatnonzero(known))
        starts = edges.indptr[np.append(0, np.cumsum(known))]  # other items get empty rows
        shape = len(known), len(known)
        return Fitted(item_edges={PART: csr_array((edges.data, edges.indices, starts), shape)})

    def build(self, data: Dataset) -> Fitted:
        from graphrec.models.edges import neighbours_to_store

        k = neighbours_to_store(self.settings.neighbours, len(data.items))
        return Fitted(item_edges={PART: self._nearest(data, k)})

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        import numpy as np

        from graphrec.similarity.scoring import top_sums

        heard = data.heard[rows]
        known = np.unique(heard.indices)
        if PART in fitted.item_edges:
            edges = fitted.item_edges[PART][known]
        else:
            edges = self._all_edges(data, known)
        edges.data **= self.settings.q
        return Ranked(*top_sums(heard[:, known], edges, data.excluded[rows], data.tie_rank, n))

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        known = dict.fromkeys(profile.plays, 1.0)
        return by_items(view, view.similar_to(known, PART, self.settings.q, profile.excluded, n))

    def _nearest(self, data: Dataset, k: int, rows: NDArray | None = None) -> csr_array:
        from graphrec.similarity import nearest

        # An edge leaves the known item, and alpha belongs to the candidate at its other end.
        return nearest(
            data.heard.T, k, 1 - self.settings.alpha, shrink=self.settings.shrink, rows=rows
        )

    def _all_edges(self, data: Dataset, known: NDArray) -> csr_array:
        alpha, listeners = self.settings.alpha, data.counted_listeners
        shared = data.heard_by[known] @ data.heard
        sizes = (listeners[known] ** (1 - alpha))[shared.tocoo().row]
        shared.data /= sizes * (listeners**alpha)[shared.indices] + self.settings.shrink
        return shared


def by_items(view: GraphView, reached: Sequence[Reached]) -> list[Candidate]:
    """Each item with the user's own items that led to it."""
    names = view.names(list({known for item in reached for known in item.via}))
    return [
        Candidate(
            item.id,
            item.name,
            item.listeners,
            item.score,
            [Reason(view.level, known, names[known], share) for known, share in item.via.items()],
        )
        for item in reached
    ]
