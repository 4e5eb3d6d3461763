"""The product of two user similarities, taken before the cut to the nearest.

A user with no place, or no listens, is compared by the other factor alone. An other with no
place counts as far away rather than as nobody, so that a few located users still find neighbours.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from graphrec.data.profile import Profile
from graphrec.models.measures.base import Measure
from graphrec.models.measures.costly import Costly
from graphrec.models.measures.cult import Cult
from graphrec.models.measures.place import PlaceMeasure
from graphrec.models.measures.taste import Taste
from graphrec.models.people import People


def product(one: Measure, other: Measure) -> Measure:
    """The product of two measures, in either order."""
    first, second = sorted((one, other), key=lambda factor: isinstance(factor, PlaceMeasure))
    costly = isinstance(first, Costly) or isinstance(second, Costly)
    return (CostlyProduct if costly else Product)(first, second)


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
        first, second = _lack(self.first, profile), _lack(self.second, profile)
        if first and second:
            lacks = " and no ".join(dict.fromkeys((first, second)))
            return f"This listener has no {lacks}, so this model finds nobody like them."
        if first or second:
            basis = _basis(self.second if first else self.first)
            return f"This listener has no {first or second}, so the list comes from {basis} alone."
        return None

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        values = (factor.pairs(people, users, others) for factor in (self.first, self.second))
        return self._combine(people, users, others, *values)

    def rows(self, people: People, users: NDArray) -> NDArray:
        values = (factor.rows(people, users) for factor in (self.first, self.second))
        return self._combine(people, users[:, None], np.arange(len(people.users)), *values)

    def tie_keys(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        """By id, unless regions decide with no taste beside them."""
        keys = super().tie_keys(people, users, others)
        for factor, partner in ((self.first, self.second), (self.second, self.first)):
            if isinstance(factor, Cult):
                by_id = ~factor.placed(people)
                if isinstance(partner, Taste):
                    by_id |= _known(partner, people)
                keys = np.where(by_id[users], keys, factor.tie_keys(people, users, others))
        return keys

    def nearest(self, people: People, k: int) -> csr_array:
        taste, place = self.first, self.second
        if not (isinstance(taste, Taste) and isinstance(place, PlaceMeasure)):
            return super().nearest(people, k)
        found = place.nearest(people, k, (taste.vectors(people), taste.alpha, taste.shrink))
        listens, placed = _known(taste, people), place.placed(people)
        for factor, alone in ((taste, listens & ~placed), (place, placed & ~listens)):
            if alone.any():
                found += diags_array(alone.astype(float)) @ factor.nearest(people, k)
        found.sort_indices()
        return found

    def _combine(
        self, people: People, users: NDArray, others: NDArray, first: NDArray, second: NDArray
    ) -> NDArray:
        in_first, in_second = _known(self.first, people), _known(self.second, people)
        both = in_first[users] & in_second[users]
        # A factor is 0 throughout for a user whom it does not know.
        alone = first + second
        if isinstance(self.first, PlaceMeasure):
            first = np.where(in_first[others], first, self.first.unplaced)
        if isinstance(self.second, PlaceMeasure):
            second = np.where(in_second[others], second, self.second.unplaced)
        return np.where(both, first * second, alone)


@dataclass(frozen=True)
class CostlyProduct(Costly, Product):
    """A product with a `Costly` factor."""

    def ceilings(self, people: People, users: NDArray) -> NDArray:
        values = (
            (factor.ceilings if isinstance(factor, Costly) else factor.rows)(people, users)
            for factor in (self.first, self.second)
        )
        return self._combine(people, users[:, None], np.arange(len(people.users)), *values)


def _known(factor: Measure, people: People) -> NDArray:
    """Whether each user has what the factor compares."""
    if isinstance(factor, PlaceMeasure):
        return factor.placed(people)
    if isinstance(factor, Taste):
        return np.diff(people.plays.indptr) > 0
    return np.ones(len(people.users), bool)


def _lack(factor: Measure, profile: Profile) -> str | None:
    if isinstance(factor, PlaceMeasure):
        return factor.lack(profile)
    return "listens" if isinstance(factor, Taste) and not profile.plays else None


def _basis(factor: Measure) -> str:
    if isinstance(factor, PlaceMeasure):
        return f"their {factor.level}" if isinstance(factor, Cult) else "their location"
    return "their taste" if isinstance(factor, Taste) else "chance"
