"""GEO of Schedl et al.: how far one user's places are from another's."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.profile import Profile
from graphrec.errors import DataError
from graphrec.geo.emd import component_emd, draw, sampled_emd
from graphrec.geo.mixtures import EARTH_RADIUS_KM, WIDTH, components
from graphrec.models.measures.place import PlaceMeasure, TasteFactor
from graphrec.models.measures.pruning import PrunedMeasure
from graphrec.models.people import People

# For fewer pairs, NumPy finishes sooner than Numba starts.
_PAIRS_WORTH_COMPILING = 500_000
_PAIRS_IN_CACHE = 4096


@dataclass(frozen=True)
class Geo(PlaceMeasure):
    """The earth mover's distance between the components of two mixtures."""

    scale: float = 1.0

    reads = frozenset({"coordinates"})

    @property
    def no_place_factor(self) -> float:
        return 1 / (1 + 2 * EARTH_RADIUS_KM / self.scale)

    def check(self, people: People) -> None:
        if not self.has_place(people).any():
            raise DataError(
                "The geo models need locations, and no listen or home in this data has "
                "coordinates. Load data with a latitude and a longitude, or choose another model."
            )

    def has_place(self, people: People) -> NDArray:
        return np.isfinite(people.mixtures[:, :1]).any(axis=1)

    def find_missing(self, profile: Profile) -> str | None:
        return None if profile.mixture else "location"

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        found = np.empty(len(users))
        for first in range(0, len(users), _PAIRS_IN_CACHE):
            span = slice(first, first + _PAIRS_IN_CACHE)
            mine, theirs = (self.to_points(people, side[span]).T.copy() for side in (users, others))
            found[span] = component_emd(mine, theirs)
        return self.to_similarity(found)

    def rows(self, people: People, users: NDArray) -> NDArray:
        mine, theirs = self.to_points(people, users), self.to_points(people)
        if len(mine) * len(theirs) > _PAIRS_WORTH_COMPILING:
            from graphrec.geo.nearby import distances

            return self.to_similarity(distances(mine, theirs))
        found = np.empty((len(mine), len(theirs)))
        for first in range(0, len(theirs), _PAIRS_IN_CACHE):
            span = slice(first, first + _PAIRS_IN_CACHE)
            found[:, span] = component_emd(mine.T[..., None], theirs[span].T.copy())
        return self.to_similarity(found)

    def nearest(self, people: People, k: int, taste: TasteFactor | None = None) -> csr_array:
        from graphrec.geo.nearby import nearest_places

        factor = self.no_place_factor if taste else 0
        return nearest_places(self.to_points(people), k, self.scale, taste, factor)

    def to_points(self, people: People, users: NDArray | slice = slice(None)) -> NDArray:
        """users × 15: three mixture components, each as weight, x, y, z and spread."""
        mixtures = people.mixtures[users]
        if not mixtures.shape[1]:
            mixtures = np.full((len(mixtures), WIDTH), np.nan)
        return components(mixtures).reshape(-1, 15)

    def to_similarity(self, km: NDArray) -> NDArray:
        """Distances as similarities from 0 to 1. An unknown one gives 0."""
        return np.fmax(1 / (1 + km / self.scale), 0)


@dataclass(frozen=True)
class Centroid(Geo):
    """The method that the paper argues against: each user is one point, their mean position."""

    def to_points(self, people: People, users: NDArray | slice = slice(None)) -> NDArray:
        parts = super().to_points(people, users).reshape(-1, 3, 5)
        mean = (parts[..., :1] * parts[..., 1:4]).sum(axis=1, keepdims=True)
        depth = np.maximum(np.linalg.norm(mean, axis=2, keepdims=True), 1e-9) / EARTH_RADIUS_KM
        parts[..., 1:4], parts[..., 4] = mean / depth, 0
        parts[..., 0] = np.where(np.isnan(parts[..., 0]), np.nan, [1, 0, 0])
        return parts.reshape(-1, 15)


@dataclass(frozen=True)
class SampledGeo(PrunedMeasure, Geo):  # type: ignore[misc]
    """The paper's own method. A user's draws depend on their id and the seed alone."""

    draws: int = 100
    seed: int = 0

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        points = cache(lambda user: self._points(people, user))
        has_place, found = self.has_place(people), np.full(len(users), np.nan)
        for at in np.flatnonzero(has_place[users] & has_place[others]):
            found[at] = sampled_emd(points(users[at]), points(others[at]))
        return self.to_similarity(found)

    def upper_bounds(self, people: People, users: NDArray) -> NDArray:
        centres = np.full((len(people.users), 3), np.nan)
        for user in np.flatnonzero(self.has_place(people)).tolist():
            centres[user] = self._points(people, user).mean(axis=0)
        return self.to_similarity(np.linalg.norm(centres[users, None] - centres, axis=2))

    def _points(self, people: People, user: int) -> NDArray:
        random = np.random.default_rng([self.seed, int(people.id_hashes[user])])
        return draw(people.mixtures[user], self.draws, random)
