"""CULT of Schedl et al.: the Jaccard index of two users' home regions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.profile import Profile
from graphrec.errors import DataError
from graphrec.geo.places import location_level
from graphrec.models.measures.place import PlaceMeasure, TasteFactor
from graphrec.models.measures.random_pairs import pair_hash
from graphrec.models.people import People


@dataclass(frozen=True)
class Cult(PlaceMeasure):
    """Users are alike by the regions of one level that they listen in most."""

    level: str  # continent, country or state
    seed: int = 0

    reads = frozenset({"regions"})
    no_place_factor = 0.001

    def check(self, people: People) -> None:
        if not self.has_place(people).any():
            raise DataError(
                f"cult-{self.level} needs locations, and no listen or home in this data has a "
                f"{self.level}. Load data with regions or coordinates, or choose another model."
            )

    def has_place(self, people: People) -> NDArray:
        return people.regions @ self._at_level(people) > 0

    def find_missing(self, profile: Profile) -> str | None:
        if self.level in map(location_level, profile.regions):
            return None
        return f"known {self.level}" if profile.regions else "location"

    def homes(self, people: People, users: NDArray | slice = slice(None)) -> csr_array:
        """users × regions: 1 where a user's plays are at or above their mean over regions."""
        plays = people.regions[users][:, np.flatnonzero(self._at_level(people))]
        visited = np.diff(plays.indptr)
        totals = np.repeat(plays.sum(axis=1), visited)
        plays.data = (plays.data * np.repeat(visited, visited) >= totals).astype(float)
        plays.eliminate_zeros()
        return plays

    def pairs(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        mine, theirs = self.homes(people, users), self.homes(people, others)
        return _jaccard(mine.multiply(theirs).sum(axis=1), mine.sum(axis=1), theirs.sum(axis=1))

    def rows(self, people: People, users: NDArray) -> NDArray:
        homes = self.homes(people)
        sizes = homes.sum(axis=1)
        return _jaccard((homes[users] @ homes.T).toarray(), sizes[users, None], sizes)

    def tie_keys(self, people: People, users: NDArray, others: NDArray) -> NDArray:
        # Ties by id would give everyone in a country the same neighbours.
        return (pair_hash(people, users, others, self.seed) >> np.uint64(33)).astype(np.int64)

    def nearest(self, people: People, k: int, taste: TasteFactor | None = None) -> csr_array:
        from graphrec.similarity.regions import nearest_regions

        factor = self.no_place_factor if taste else 0
        return nearest_regions(self.homes(people), k, people.id_hashes, self.seed, taste, factor)

    def _at_level(self, people: People) -> NDArray:
        return np.array([location_level(key) == self.level for key in people.locations.ids], float)


def _jaccard(both: NDArray, mine: NDArray, theirs: NDArray) -> NDArray:
    return both / np.maximum(mine + theirs - both, 1)
