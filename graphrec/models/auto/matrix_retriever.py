"""Retrieval on matrices, for training and evaluation. It spares a view's look-ups of ids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import (
    MOST_FRIENDS,
    NEARBY,
    NO_ROWS,
    NOBODY,
    UserContext,
    Weighted,
    home_regions,
    select_history,
)
from graphrec.models.auto.retrieval import ITEM, PLACE, TAG, TASTE, Retriever, select_best
from graphrec.models.fitted import Entries, Fitted, take_row, take_rows
from graphrec.models.people import find_people

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


def read_context(
    data: Dataset, fitted: Fitted, artifacts: Artifacts, row: int, use_friends: bool
) -> UserContext:
    """The context of the user at this row, with their friends if `use_friends`."""
    friends = _row(data.friends, row).rows[:MOST_FRIENDS] if use_friends else NO_ROWS
    nearby, mixture, regions = NOBODY, None, np.array([-1, -1])
    if artifacts.mixtures is not None and np.isfinite(artifacts.mixtures[row, 0]):
        nearby, mixture = _row(fitted.user_edges[PLACE], row), artifacts.mixtures[row]
    if artifacts.region_items is not None:
        regions = artifacts.regions.rows(home_regions(find_people(data).regions_of(row)))
    return UserContext(
        row,
        select_history(*_row(data.plays, row)),
        _row(data.excluded, row).rows,
        _row(fitted.user_edges[TASTE], row),
        friends,
        take_rows(artifacts.user_items, friends),
        nearby.best(NEARBY),
        mixture,
        regions,
    )


@dataclass(frozen=True)
class MatrixRetriever(Retriever):
    """Follows the fitted matrices."""

    fitted: Fitted
    artifacts: Artifacts
    context: UserContext

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        heard = take_rows(self.artifacts.user_items, users.rows)
        return select_best(self.artifacts, self.context, heard, users.weights[heard.source], limit)

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        parts = [self.fitted.item_edges.get(part) for part in (ITEM, TAG)]
        taken = [take_rows(edges, items.rows) for edges in parts if edges is not None]
        if not taken:
            return NO_ROWS
        edges = Entries(*map(np.concatenate, zip(*taken, strict=True)))
        weights = items.weights[edges.source] * edges.values
        return select_best(self.artifacts, self.context, edges, weights, limit)


def _row(matrix: csr_array, row: int) -> Weighted:
    return Weighted(*take_row(matrix, row))
