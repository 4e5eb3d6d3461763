"""Models that are nothing but edges between items, followed from the items that a user likes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec import similarity
from graphrec.models.base import Model, Ranked, S
from graphrec.models.fitted import ITEM_EDGES, Fitted
from graphrec.models.query import Query
from graphrec.models.strength import strength_matrix, strengths
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class ItemEdges(Model[S]):
    """A subclass's `fit` gives edges above 0. Each known item weighs as much as its strength."""

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        plays = query.profile.plays
        weights = strengths(np.array([*plays.values()])).tolist()
        return view.similar_to(dict(zip(plays, weights, strict=True)), query)

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        liked, edges = strength_matrix(data.plays[rows]), fitted.item_edges[ITEM_EDGES]
        best = similarity.top_sums(liked, edges, data.excluded[rows], data.tie_rank, max(sizes))
        return Ranked(*best).cut(sizes)
