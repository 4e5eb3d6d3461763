"""Traversals over a build's own arrays, for steered lists."""

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.context import Weighted
from graphrec.models.auto.view_retriever import ViewRetriever
from graphrec.models.fitted import take_rows
from graphrec.models.view import best_rows


class ArrayRetriever(ViewRetriever):
    """It runs no query, so only friends lead it to an item that is newer than the build."""

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        source, items, _ = take_rows(self.artifacts.liked, users.rows)
        return self._best(np.bincount(items, users.weights[source]), limit)

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        artifacts, listeners = self.artifacts, self.artifacts.listeners
        source, others, shared = take_rows(artifacts.cooccurrence, items.rows)
        cosines = shared / np.sqrt(listeners[items.rows[source]].astype(float) * listeners[others])
        sums = np.bincount(others, items.weights[source] * cosines, artifacts.blank)
        # Of a limited choice, the ranker also sees the most heard that no edge leads to.
        return self._best(sums, limit, floor=0 if self.view.allowed.only is None else -1)

    def _best(self, sums: NDArray, limit: int, floor: float = 0) -> NDArray:
        return best_rows(sums, self._excluded_rows, self.artifacts.listeners, limit, floor)
