"""Similarities that take a millisecond a pair, of which only the promising are computed."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.models.measures.base import Measure
from graphrec.models.people import People
from graphrec.runtime.blocks import row_blocks, run_blocks

_USERS_IN_A_BLOCK = 16
_PAIRS_AT_A_TIME = 16
_ROUNDING = 1e-8


class Costly(Measure):
    """A measure with a quick upper bound, by which most pairs are never computed."""

    @abstractmethod
    def ceilings(self, people: People, users: NDArray) -> NDArray:
        """Like `rows`, but quick, and no lower than the similarities."""

    def rows(self, people: People, users: NDArray) -> NDArray:
        return _Promising(self, len(people.users)).rows(people, users)

    def nearest_to(self, people: People, users: NDArray, k: int) -> csr_array:
        return _Promising(self, k).nearest_to(people, users, k)

    def nearest(self, people: People, k: int) -> csr_array:
        everyone = np.arange(len(people.users))
        blocks = [everyone[block] for block in row_blocks(len(everyone), _USERS_IN_A_BLOCK)]
        parts = run_blocks(_nearest_in_block, (self, people, k), blocks, "Comparing users")
        return vstack(list(parts), format="csr")


@dataclass(frozen=True)
class _Promising(Measure):
    """`rows` leaves 0 for those who cannot be among the k nearest."""

    measure: Costly
    k: int

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        return self.measure.pairs(people, users, others)

    def tie_keys(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        return self.measure.tie_keys(people, users, others)

    def rows(self, people: People, users: NDArray) -> NDArray:
        ceilings = self.measure.ceilings(people, users)
        scores = np.zeros(ceilings.shape)
        for user, ceiling, row in zip(users, ceilings, scores, strict=True):
            ceiling[user] = 0
            waiting = np.argsort(-ceiling)[: np.count_nonzero(ceiling)]
            count, best = self.k, np.empty(0)
            while len(waiting):
                others, waiting = waiting[:count], waiting[count:]
                row[others] = self.pairs(people, np.full_like(others, user), others)
                count, best = _PAIRS_AT_A_TIME, np.sort(np.append(best, row[others]))[-self.k :]
                waiting = waiting[ceiling[waiting] >= best[0] * (1 - _ROUNDING)]
        return scores


def _nearest_in_block(shared: tuple[Costly, People, int], users: NDArray) -> csr_array:
    measure, people, k = shared
    return measure.nearest_to(people, users, k)
