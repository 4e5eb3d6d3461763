"""Many users' profiles as matrices, which user similarities compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Vocabulary
from graphrec.models.fitted import key_by_id, take_row

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class People:
    """Users in the order of their ids, with their plays and places."""

    users: Vocabulary
    items: Vocabulary
    plays: csr_array  # users × items, float64
    # users × any width; NaN for a user with no coordinates. No columns if nobody has any.
    mixtures: NDArray
    locations: Vocabulary  # of all three levels
    regions: csr_array  # users × locations: plays there

    @cached_property
    def heard(self) -> csr_array:
        """`plays` with ones for counts."""
        return self.plays.sign()

    @cached_property
    def squared_plays(self) -> NDArray:
        """Each user's sum of squared counts."""
        return self.plays.power(2).sum(axis=1)

    @cached_property
    def id_hashes(self) -> NDArray:
        """A number for each user that depends on their id alone."""
        digests = (blake2b(key.encode(), digest_size=8).digest() for key in self.users.ids)
        return np.frombuffer(b"".join(digests), "<u8")

    def regions_of(self, row: int) -> dict[str, int]:
        """One user's plays in each region."""
        return key_by_id(self.locations, *take_row(self.regions, row))

    @classmethod
    def of(cls, profiles: Sequence[Profile]) -> Self:
        """The people with these profiles."""
        profiles = sorted(profiles, key=lambda profile: profile.id)
        width = max((len(profile.mixture or ()) for profile in profiles), default=0)
        mixtures = np.full((len(profiles), width), np.nan)
        for row, profile in enumerate(profiles):
            if profile.mixture:
                mixtures[row] = profile.mixture
        items, plays = _to_matrix([profile.plays for profile in profiles])
        locations, regions = _to_matrix([profile.regions for profile in profiles])
        users = Vocabulary(profile.id for profile in profiles)
        return cls(users, items, plays, mixtures, locations, regions)

    def updated(self, profiles: Sequence[Profile]) -> "People":
        """A copy with these profiles added, or replacing those of the same users."""
        newer = People.of(profiles)
        users, older_rows, newer_rows = _union(self.users, newer.users)
        source = np.empty(len(users), int)  # each user's row once old and new are stacked
        source[older_rows] = np.arange(len(self.users))
        source[newer_rows] = len(self.users) + np.arange(len(newer.users))

        items, plays = _stack(self.items, self.plays, newer.items, newer.plays)
        locations, regions = _stack(self.locations, self.regions, newer.locations, newer.regions)
        width = max(self.mixtures.shape[1], newer.mixtures.shape[1])
        mixtures = np.full((len(self.users) + len(newer.users), width), np.nan)
        mixtures[: len(self.users), : self.mixtures.shape[1]] = self.mixtures
        mixtures[len(self.users) :, : newer.mixtures.shape[1]] = newer.mixtures
        return People(users, items, plays[source], mixtures[source], locations, regions[source])

    def to_arrays(self) -> dict[str, NDArray]:
        """Named arrays that `from_arrays` reads back."""
        return {
            "users": self.users.to_array(),
            "items": self.items.to_array(),
            "locations": self.locations.to_array(),
            "mixtures": self.mixtures,
            **_pack("plays", self.plays),
            **_pack("regions", self.regions),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        """The people that `to_arrays` gave these arrays for."""
        users, items, locations = (
            Vocabulary.from_array(arrays[name]) for name in ("users", "items", "locations")
        )
        plays, regions = _unpack("plays", arrays), _unpack("regions", arrays)
        return cls(users, items, plays, arrays["mixtures"], locations, regions)


def find_people(data: "Dataset") -> People:
    """Everyone in a dataset. Their mixtures are fitted once, however many models ask."""
    from graphrec.geo import locating  # imports Polars, which serving one list must not

    if People not in data.derived:
        visits = locating.visits(data.listening)
        locations, regions = data.by_user(visits)
        mixtures = locating.mixtures(data.listening, data.users)
        data.derived[People] = People(
            data.users, data.items, data.plays, mixtures, locations, regions
        )
    return data.derived[People]


def _pack(name: str, matrix: csr_array) -> dict[str, NDArray]:
    """Unlike `pack_matrix`, it keeps the shape and every digit of a count."""
    parts = ("data", "indices", "indptr", "shape")
    return {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in parts}


def _unpack(name: str, arrays: Mapping[str, NDArray]) -> csr_array:
    parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    return csr_array(parts, shape=tuple(arrays[f"{name}.shape"]))


def _to_matrix(rows: Sequence[Mapping[str, int]]) -> tuple[Vocabulary, csr_array]:
    columns = Vocabulary({key for row in rows for key in row})
    counts = np.array([count for row in rows for count in row.values()], np.float64)
    indices = columns.rows([key for row in rows for key in row])
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = csr_array((counts, indices, indptr), shape=(len(rows), len(columns)))
    matrix.sort_indices()
    return columns, matrix


def _union(old: Vocabulary, new: Vocabulary) -> tuple[Vocabulary, NDArray, NDArray]:
    """Both vocabularies in one, and where the rows of each went."""
    added = [key for key in new.ids if key not in old]
    if not added:
        return old, np.arange(len(old), dtype=np.int32), old.rows(new.ids)
    both = Vocabulary(old.ids + added)
    moved = np.delete(np.arange(len(both), dtype=np.int32), both.rows(added))
    return both, moved, both.rows(new.ids)


def _stack(
    upper_columns: Vocabulary, upper: csr_array, lower_columns: Vocabulary, lower: csr_array
) -> tuple[Vocabulary, csr_array]:
    columns, upper_moved, lower_moved = _union(upper_columns, lower_columns)

    def move(part: csr_array, moved: NDArray) -> csr_array:
        shape = part.shape[0], len(columns)
        return csr_array((part.data, moved[part.indices], part.indptr), shape)

    if columns is not upper_columns:  # which is rare, and slow for a whole crowd
        upper = move(upper, upper_moved)
    return columns, vstack([upper, move(lower, lower_moved)], format="csr")
