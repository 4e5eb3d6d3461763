"""Nearest neighbours by a slow similarity, with most pairs pruned by a quick upper bound."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.models.measures.base import Measure
from graphrec.models.people import People

_PAIRS_AT_A_TIME = 16
_ROUNDING = 1e-8


class PrunedMeasure(Measure):
    """Computes pairs in order of their bounds, until none left can be among the k nearest."""

    users_in_a_block = 16

    @abstractmethod
    def upper_bounds(self, people: People, users: NDArray) -> NDArray:
        """Like `rows`, but quick, and no lower than the similarities."""

    def rows(self, people: People, users: NDArray) -> NDArray:
        return self.rows_for_nearest(people, users, len(people.users))

    def nearest(self, people: People, k: int) -> csr_array:
        return Measure.nearest(self, people, k)  # skips the faster search of `Geo` or `Product`

    def rows_for_nearest(self, people: People, users: NDArray, k: int) -> NDArray:
        upper_bounds = self.upper_bounds(people, users)
        scores = np.zeros(upper_bounds.shape)
        for user, bound, row in zip(users, upper_bounds, scores, strict=True):
            bound[user] = 0
            waiting = np.argsort(-bound)[: np.count_nonzero(bound)]
            count, best = k, np.empty(0)
            while len(waiting):
                others, waiting = waiting[:count], waiting[count:]
                row[others] = self.pairs(people, np.full_like(others, user), others)
                count, best = _PAIRS_AT_A_TIME, np.sort(np.append(best, row[others]))[-k:]
                waiting = waiting[bound[waiting] >= best[0] * (1 - _ROUNDING)]
        return scores
