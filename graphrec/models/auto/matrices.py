"""Askers and traversals read from matrices, for evaluation and for learning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import (
    MOST_FRIENDS,
    NEARBY,
    NO_ROWS,
    NOBODY,
    UserContext,
    Weighted,
    favourites,
    home_regions,
)
from graphrec.models.auto.retrieval import ITEM, PLACE, TAG, TASTE, most_reached
from graphrec.models.base import Fitted
from graphrec.models.rows import Entries, Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset


def read_context(
    data: Dataset, fitted: Fitted, artifacts: Artifacts, row: int, social: bool
) -> UserContext:
    friends = _row(data.friends, row).rows[:MOST_FRIENDS] if social else NO_ROWS
    nearby, mixture, regions = NOBODY, None, np.array([-1, -1])
    if artifacts.mixtures is not None and np.isfinite(artifacts.mixtures[row, 0]):
        nearby, mixture = _row(fitted.user_edges[PLACE], row), artifacts.mixtures[row]
    if artifacts.local:
        visited, plays = _row(data.people.regions, row)
        names = [data.people.locations.ids[region] for region in visited]
        regions = artifacts.regions.rows(home_regions(dict(zip(names, plays, strict=True))))
    return UserContext(
        row,
        favourites(*_row(data.plays, row)),
        _row(data.excluded, row).rows,
        _row(fitted.user_edges[TASTE], row),
        friends,
        artifacts.liked.take(friends),
        nearby.best(NEARBY),
        mixture,
        regions,
    )


@dataclass(frozen=True)
class MatrixRetriever:
    fitted: Fitted
    artifacts: Artifacts
    context: UserContext

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        heard = self.artifacts.liked.take(users.rows)
        return most_reached(self.artifacts, self.context, heard, users.weights[heard.source], limit)

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        parts = [self.fitted.item_edges.get(part) for part in (ITEM, TAG)]
        taken = [_view(edges).take(items.rows) for edges in parts if edges is not None]
        if not taken:
            return NO_ROWS
        edges = Entries(*map(np.concatenate, zip(*taken, strict=True)))
        weights = items.weights[edges.source] * edges.values
        return most_reached(self.artifacts, self.context, edges, weights, limit)


def _view(matrix: csr_array) -> Rows:
    return Rows(matrix.indptr, matrix.indices, matrix.data)


def _row(matrix: csr_array, row: int) -> Weighted:
    return Weighted(*_view(matrix).row(row))
