"""Models that are nothing but edges between items, followed from the items that a user likes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.base import Model, Ranked, S, rank_by_sums
from graphrec.models.fitted import ITEM_EDGES, Fitted
from graphrec.models.query import Query
from graphrec.models.strength import strength_matrix, strengths
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class ItemEdges(Model[S]):
    """Sums the positive edges from a subclass's `fit`, weighted by each known item's strength."""

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        plays = query.profile.plays
        weights = strengths(np.array([*plays.values()])).tolist()
        return view.similar_to(dict(zip(plays, weights, strict=True)), query)

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        edges = fitted.item_edges[ITEM_EDGES]
        return rank_by_sums(strength_matrix(data.plays[rows]), edges, data, rows, sizes)
