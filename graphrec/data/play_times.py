"""When each user heard each item, and which of those moments were finds."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DAY = 86_400
# With so many new items, a day shows what somebody already knew, and not what is in fashion.
_BULK_ON_THE_FIRST_DAY = 8
_BULK_ON_ANY_DAY = 100


class PlayTimes(NamedTuple):
    """Unix seconds for each pair of a user and an item, or 0 where they are unknown."""

    first: NDArray  # unknown if any of the pair's plays has no time, or one in the future
    last: NDArray
    found: NDArray  # `first`, but unknown if it came in bulk


def find_horizon() -> int:
    """The Unix time past which a listen comes from a wrong clock, and counts as undated."""
    return int(time.time()) + DAY  # a time with no zone may be hours ahead


def drop_bulk(users: NDArray, first: NDArray) -> NDArray:
    """The first listens, less those of an import or a newcomer's first day, if any are left."""
    timed = np.flatnonzero(first)
    keys = users[timed].astype(np.int64) << 32 | first[timed] // DAY
    days, day_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_opening = np.diff(days >> 32, prepend=-1) > 0
    is_bulk = counts >= np.where(is_opening, _BULK_ON_THE_FIRST_DAY, _BULK_ON_ANY_DAY)
    found = first.copy()
    found[timed[is_bulk[day_of]]] = 0
    return found if found.any() else first
