"""Similarities that take a millisecond a pair, of which only the promising are computed."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.models.measures.base import Measure
from graphrec.models.people import People

_PAIRS_AT_A_TIME = 16
_ROUNDING = 1e-8


class Costly(Measure):
    """A measure with a quick upper bound, by which most pairs are never computed."""

    users_in_a_block = 16

    @abstractmethod
    def ceilings(self, people: People, users: NDArray) -> NDArray:
        """Like `rows`, but quick, and no lower than the similarities."""

    def rows(self, people: People, users: NDArray) -> NDArray:
        return self.rows_for_nearest(people, users, len(people.users))

    def nearest(self, people: People, k: int) -> csr_array:
        return Measure.nearest(self, people, k)  # not the shortcut of the class that is mixed in

    def rows_for_nearest(self, people: People, users: NDArray, k: int) -> NDArray:
        ceilings = self.ceilings(people, users)
        scores = np.zeros(ceilings.shape)
        for user, ceiling, row in zip(users, ceilings, scores, strict=True):
            ceiling[user] = 0
            waiting = np.argsort(-ceiling)[: np.count_nonzero(ceiling)]
            count, best = k, np.empty(0)
            while len(waiting):
                others, waiting = waiting[:count], waiting[count:]
                row[others] = self.pairs(people, np.full_like(others, user), others)
                count, best = _PAIRS_AT_A_TIME, np.sort(np.append(best, row[others]))[-k:]
                waiting = waiting[ceiling[waiting] >= best[0] * (1 - _ROUNDING)]
        return scores
