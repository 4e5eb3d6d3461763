"""Models that are nothing but edges between items, followed from the items that a user likes."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from graphrec.data.profile import Profile
from graphrec.models.base import Fitted, Model, Ranked, S
from graphrec.models.item import PART, by_items
from graphrec.models.strength import strength_matrix, strengths_by_id
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset


class ItemEdges(Model[S]):
    @abstractmethod
    def edges(self, data: Dataset) -> csr_array:
        """known item × candidate, all above 0."""

    def fit(self, data: Dataset) -> Fitted:
        return Fitted(item_edges={PART: self.edges(data)})

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        from graphrec.similarity.scoring import top_sums

        liked, edges = strength_matrix(data.plays[rows]), fitted.item_edges[PART]
        return Ranked(*top_sums(liked, edges, data.excluded[rows], data.tie_rank, n))

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        liked = strengths_by_id(profile.plays)
        return by_items(view, view.similar_to(liked, PART, 1.0, profile.excluded, n))
