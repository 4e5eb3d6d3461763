"""Askers and traversals read from matrices, for evaluation and for learning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.asker import (
    MOST_FRIENDS,
    NEARBY,
    NO_ROWS,
    NOBODY,
    Asker,
    Weighted,
    favourites,
    home_regions,
)
from graphrec.models.auto.knowledge import Knowledge
from graphrec.models.auto.routes import ITEM, PLACE, TAG, TASTE, most_reached
from graphrec.models.base import Fitted
from graphrec.models.rows import Entries, Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from graphrec.models.dataset import Dataset


def asker_at(data: Dataset, fitted: Fitted, knowledge: Knowledge, row: int, social: bool) -> Asker:
    friends = _row(data.friends, row).rows[:MOST_FRIENDS] if social else NO_ROWS
    nearby, mixture, regions = NOBODY, None, np.array([-1, -1])
    if knowledge.mixtures is not None and np.isfinite(knowledge.mixtures[row, 0]):
        nearby, mixture = _row(fitted.user_edges[PLACE], row), knowledge.mixtures[row]
    if knowledge.local:
        visited, plays = _row(data.people.regions, row)
        names = [data.people.locations.ids[region] for region in visited]
        regions = knowledge.regions.rows(home_regions(dict(zip(names, plays, strict=True))))
    return Asker(
        row,
        favourites(*_row(data.plays, row)),
        _row(data.excluded, row).rows,
        _row(fitted.user_edges[TASTE], row),
        friends,
        knowledge.liked.take(friends),
        nearby.best(NEARBY),
        mixture,
        regions,
    )


@dataclass(frozen=True)
class MatrixRoutes:
    fitted: Fitted
    knowledge: Knowledge
    asker: Asker

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        heard = self.knowledge.liked.take(users.rows)
        return most_reached(self.knowledge, self.asker, heard, users.weights[heard.source], limit)

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        parts = [self.fitted.item_edges.get(part) for part in (ITEM, TAG)]
        taken = [_view(edges).take(items.rows) for edges in parts if edges is not None]
        if not taken:
            return NO_ROWS
        edges = Entries(*map(np.concatenate, zip(*taken, strict=True)))
        weights = items.weights[edges.source] * edges.values
        return most_reached(self.knowledge, self.asker, edges, weights, limit)


def _view(matrix: csr_array) -> Rows:
    return Rows(matrix.indptr, matrix.indices, matrix.data)


def _row(matrix: csr_array, row: int) -> Weighted:
    return Weighted(*_view(matrix).row(row))
