"""The product of two user similarities, taken before the nearest are chosen.

A user with no place, or no listens, is compared by the other factor alone. A possible neighbour
with no place counts as far away, not as 0, so that users find neighbours where few have a place.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from graphrec.data.profile import Profile
from graphrec.models.measures.base import Measure
from graphrec.models.measures.cosine import AsymmetricCosine
from graphrec.models.measures.cult import Cult
from graphrec.models.measures.place import PlaceMeasure
from graphrec.models.measures.pruning import PrunedMeasure
from graphrec.models.people import People


def multiply_measures(one: Measure, other: Measure) -> Measure:
    """The product of two measures, in either order."""
    first, second = sorted((one, other), key=lambda factor: isinstance(factor, PlaceMeasure))
    pruned = isinstance(first, PrunedMeasure) or isinstance(second, PrunedMeasure)
    return (PrunedProduct if pruned else Product)(first, second)


@dataclass(frozen=True)
class Product(Measure):
    """Two similarities multiplied."""

    first: Measure
    second: Measure  # the place, if there is one

    @property
    def reads(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({*self.first.reads, *self.second.reads})

    def check(self, people: People) -> None:
        self.first.check(people)
        self.second.check(people)

    def note(self, profile: Profile) -> str | None:
        first, second = _find_missing(self.first, profile), _find_missing(self.second, profile)
        if first and second:
            missing = " and no ".join(dict.fromkeys((first, second)))
            return f"This listener has no {missing}, so this model finds nobody like them."
        if first or second:
            basis = _describe_basis(self.second if first else self.first)
            return f"This listener has no {first or second}, so the list comes from {basis} alone."
        return None

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        values = (factor.pairs(people, users, others) for factor in (self.first, self.second))
        return self._combine(people, users, others, *values)

    def rows(self, people: People, users: NDArray) -> NDArray:
        values = (factor.rows(people, users) for factor in (self.first, self.second))
        return self._combine(people, users[:, None], np.arange(len(people.users)), *values)

    def tie_keys(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        """By id; but by `Cult`'s seeded order for a user who is compared without taste."""
        keys = super().tie_keys(people, users, others)
        for factor, partner in ((self.first, self.second), (self.second, self.first)):
            if isinstance(factor, Cult):
                by_id = ~factor.has_place(people)
                if isinstance(partner, AsymmetricCosine):
                    by_id |= _has_input(partner, people)
                keys = np.where(by_id[users], keys, factor.tie_keys(people, users, others))
        return keys

    def nearest(self, people: People, k: int) -> csr_array:
        taste, place = self.first, self.second
        if not (isinstance(taste, AsymmetricCosine) and isinstance(place, PlaceMeasure)):
            return super().nearest(people, k)
        found = place.nearest(people, k, (taste.vectors(people), taste.alpha, taste.shrink))
        listens, has_place = _has_input(taste, people), place.has_place(people)
        for factor, alone in ((taste, listens & ~has_place), (place, has_place & ~listens)):
            if alone.any():
                found += diags_array(alone.astype(float)) @ factor.nearest(people, k)
        found.sort_indices()
        return found

    def _combine(
        self, people: People, users: NDArray, others: NDArray, first: NDArray, second: NDArray
    ) -> NDArray:
        in_first, in_second = _has_input(self.first, people), _has_input(self.second, people)
        both = in_first[users] & in_second[users]
        # Where a user lacks one factor's input, that factor is 0 and the sum is the other one.
        alone = first + second
        if isinstance(self.first, PlaceMeasure):
            first = np.where(in_first[others], first, self.first.no_place_factor)
        if isinstance(self.second, PlaceMeasure):
            second = np.where(in_second[others], second, self.second.no_place_factor)
        return np.where(both, first * second, alone)


@dataclass(frozen=True)
class PrunedProduct(PrunedMeasure, Product):
    """A product with a `PrunedMeasure` factor."""

    def upper_bounds(self, people: People, users: NDArray) -> NDArray:
        factors = self.first, self.second
        methods = (f.upper_bounds if isinstance(f, PrunedMeasure) else f.rows for f in factors)
        values = (method(people, users) for method in methods)
        return self._combine(people, users[:, None], np.arange(len(people.users)), *values)


def _has_input(factor: Measure, people: People) -> NDArray:
    """Whether each user has what the factor compares."""
    if isinstance(factor, PlaceMeasure):
        return factor.has_place(people)
    if isinstance(factor, AsymmetricCosine):
        return np.diff(people.plays.indptr) > 0
    return np.ones(len(people.users), bool)


def _find_missing(factor: Measure, profile: Profile) -> str | None:
    if isinstance(factor, PlaceMeasure):
        return factor.find_missing(profile)
    return "listens" if isinstance(factor, AsymmetricCosine) and not profile.plays else None


def _describe_basis(factor: Measure) -> str:
    if isinstance(factor, PlaceMeasure):
        return f"their {factor.level}" if isinstance(factor, Cult) else "their location"
    return "their taste" if isinstance(factor, AsymmetricCosine) else "chance"
