"""Shared taste: the asymmetric cosine of Lu et al., of which `cf` is one setting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.models.measures.base import Measure
from graphrec.models.people import People


@dataclass(frozen=True)
class Taste(Measure):
    alpha: float = 0.5
    counts: bool = False
    shrink: float = 0.0

    def vectors(self, people: People) -> csr_array:
        return people.plays if self.counts else people.heard

    def squares(self, people: People) -> NDArray:
        return people.squared_plays if self.counts else np.diff(people.plays.indptr).astype(float)

    def pairs(self, people: People, askers: NDArray, others: NDArray) -> NDArray:
        vectors = self.vectors(people)
        shared = vectors[askers].multiply(vectors[others]).sum(axis=1)
        squares = self.squares(people)
        return self._scaled(shared, squares[askers], squares[others])

    def rows(self, people: People, askers: NDArray) -> NDArray:
        vectors = self.vectors(people)
        # Transposing the few askers is cheap; transposing everyone is not.
        shared = (vectors @ vectors[askers].T).T.toarray(order="C")
        squares = self.squares(people)
        return self._scaled(shared, squares[askers, None], squares)

    def nearest(self, people: People, k: int) -> csr_array:
        return similarity.nearest(self.vectors(people), k, self.alpha, shrink=self.shrink)

    def _scaled(self, shared: NDArray, asker: NDArray, other: NDArray) -> NDArray:
        size = asker**self.alpha * other ** (1 - self.alpha) + self.shrink
        return np.divide(shared, size, out=np.zeros(shared.shape), where=shared > 0)
