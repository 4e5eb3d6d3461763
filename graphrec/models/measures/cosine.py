"""Shared taste: the asymmetric cosine of Lu et al., of which `cf` is one setting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.models.measures.base import Measure
from graphrec.models.people import People


@dataclass(frozen=True)
class AsymmetricCosine(Measure):
    """Shared items, divided by powers of the two users' numbers of items."""

    alpha: float = 0.5
    counts: bool = False
    shrink: float = 0.0

    def vectors(self, people: People) -> csr_array:
        """What is compared: counts, or ones."""
        return people.plays if self.counts else people.heard

    def squared_norms(self, people: People) -> NDArray:
        """The squared length of each user's vector."""
        return people.squared_plays if self.counts else np.diff(people.plays.indptr).astype(float)

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        vectors = self.vectors(people)
        shared = vectors[users].multiply(vectors[others]).sum(axis=1)
        squared_norms = self.squared_norms(people)
        return self._normalise(shared, squared_norms[users], squared_norms[others])

    def rows(self, people: People, users: NDArray) -> NDArray:
        vectors = self.vectors(people)
        # Transposing the few users is cheap; transposing everyone is not.
        shared = (vectors @ vectors[users].T).T.toarray(order="C")
        squared_norms = self.squared_norms(people)
        return self._normalise(shared, squared_norms[users, None], squared_norms)

    def nearest(self, people: People, k: int) -> csr_array:
        return similarity.nearest(self.vectors(people), k, self.alpha, shrink=self.shrink)

    def _normalise(self, shared: NDArray, user: NDArray, other: NDArray) -> NDArray:
        size = user**self.alpha * other ** (1 - self.alpha) + self.shrink
        return np.divide(shared, size, out=np.zeros(shared.shape), where=shared > 0)
