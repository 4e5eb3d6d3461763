"""Positions as the server knows them: moved to the middle of a cell about 11 km wide.

Rounding the answers would not do. A caller who varies β or a newcomer's position sees where a
rounded score or an order flips, and from that works out the exact distance. So the models are
given coarse positions, and no series of answers can hold more than they were given.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphrec.profile import Profile
from graphrec.similarity.mixtures import FIELDS, FLOOR, degrees, earth_points
from graphrec.store.walk import GraphWalk
from graphrec.web.atlas import is_narrow

T = TypeVar("T")
Arrays = Mapping[str, NDArray]

CELL_DEGREES = 0.1
CELL_KM = 11.1


def snapped(latitudes: ArrayLike, longitudes: ArrayLike) -> tuple[NDArray, NDArray]:
    """Rings near the poles have fewer cells, so that no cell is narrow."""
    rings = np.floor(np.clip(latitudes, -89.99, 89.99) / CELL_DEGREES)
    north = (rings + 0.5) * CELL_DEGREES
    width = 360 / np.floor(360 / CELL_DEGREES * np.cos(np.radians(north)))
    east = (np.floor((np.asarray(longitudes) + 180) % 360 / width) + 0.5) * width - 180
    return north, east


def coarse_mixtures(mixtures: NDArray) -> NDArray:
    """Each component sits in the middle of its cell, and spreads over a whole number of cells."""
    parts = mixtures.astype(np.float64).reshape(-1, FIELDS)
    parts[:, 1:4] = earth_points(*snapped(*degrees(parts[:, 1:4])))
    cells = np.floor(np.sqrt(parts[:, 4:7].sum(axis=1, keepdims=True)) / CELL_KM)
    parts[:, 4:7], parts[:, 7:] = FLOOR + (cells * CELL_KM) ** 2 / 3, 0
    return parts.reshape(mixtures.shape).astype(mixtures.dtype)


class CoarseWalk(GraphWalk):
    """The graph for a model that reads coordinates."""

    def profile(self, user: str) -> Profile | None:
        profile = super().profile(user)
        return profile and _coarse(profile)

    def profiles(self, users: Sequence[str]) -> list[Profile]:
        return [_coarse(profile) for profile in super().profiles(users)]

    def restored(self, restore: Callable[[Arrays], T]) -> T:
        return super().restored(_from_coarse_arrays(restore))


def _coarse(profile: Profile) -> Profile:
    regions = {key: plays for key, plays in profile.regions.items() if not is_narrow(key)}
    if not profile.mixture:
        return replace(profile, regions=regions)
    mixture = coarse_mixtures(np.array(profile.mixture)).tolist()
    # The stored edges hold exact distances, so the neighbours are found afresh.
    return replace(profile, regions=regions, mixture=mixture, built=False)


@cache  # the function is the key under which its result is kept
def _from_coarse_arrays(restore: Callable[[Arrays], T]) -> Callable[[Arrays], T]:
    def restored(arrays: Arrays) -> T:
        if "mixtures" in arrays:
            arrays = {**arrays, "mixtures": coarse_mixtures(arrays["mixtures"])}
        return restore(arrays)

    return restored
