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
from numpy.typing import NDArray

from graphrec.data.profile import Profile
from graphrec.geo.atlas import is_narrow
from graphrec.geo.coarsening import coarse_mixtures
from graphrec.store.view import CypherView

T = TypeVar("T")
Arrays = Mapping[str, NDArray]


class WideRegionsWalk(CypherView):
    """The graph for `auto`, which coarsens positions itself but names regions in its reasons."""

    def profile(self, user: str) -> Profile | None:
        profile = super().profile(user)
        return profile and _in_wide_regions(profile)


class CoarseWalk(CypherView):
    """The graph for a model that reads exact coordinates."""

    def profile(self, user: str) -> Profile | None:
        profile = super().profile(user)
        return profile and _coarse(profile)

    def profiles(self, users: Sequence[str]) -> list[Profile]:
        return [_coarse(profile) for profile in super().profiles(users)]

    def load_arrays(self, restore: Callable[[Arrays], T]) -> T:
        return super().load_arrays(_from_coarse_arrays(restore))


def _in_wide_regions(profile: Profile) -> Profile:
    regions = {key: plays for key, plays in profile.regions.items() if not is_narrow(key)}
    return replace(profile, regions=regions)


def _coarse(profile: Profile) -> Profile:
    profile = _in_wide_regions(profile)
    if not profile.mixture:
        return profile
    mixture = coarse_mixtures(np.array(profile.mixture)).tolist()
    # The stored edges hold exact distances, so the neighbours are found afresh.
    return replace(profile, mixture=mixture, built=False)


@cache  # the function is the key under which its result is kept
def _from_coarse_arrays(restore: Callable[[Arrays], T]) -> Callable[[Arrays], T]:
    def load_arrays(arrays: Arrays) -> T:
        if "mixtures" in arrays:
            arrays = {**arrays, "mixtures": coarse_mixtures(arrays["mixtures"])}
        return restore(arrays)

    return load_arrays
