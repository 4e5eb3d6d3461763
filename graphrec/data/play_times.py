"""When each user heard each item, and which of those moments were finds."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DAY = 86_400
MONTH = 30  # days
# With so many new items, a day shows what somebody already knew, and not what is in fashion.
_BULK_AT_FIRST = 8
_BULK_ON_ANY_DAY = 100
_SILENCE = 5 * 365  # days: a history begins anew after it, as after a listen by a reset clock


class PlayTimes(NamedTuple):
    """Unix seconds for each pair of a user and an item, or 0 where they are unknown."""

    first: NDArray  # unknown if any of the pair's plays has no time, or one in the future
    last: NDArray
    found: NDArray  # `first`, but unknown if it came in bulk
    # For each user, not each pair: the day until which all looks new, as their history is young.
    settled: NDArray


def find_horizon() -> int:
    """The Unix time past which a listen comes from a wrong clock, and counts as undated."""
    return int(time.time()) + DAY  # a time with no zone may be hours ahead


def pick_finds(users: NDArray, first: NDArray, user_count: int) -> tuple[NDArray, NDArray]:
    """The `found` and `settled` of `PlayTimes`. If all first listens came in bulk, all count."""
    timed = np.flatnonzero(first)
    keys = users[timed].astype(np.int64) << 32 | first[timed] // DAY
    keys, day_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    owners, days = keys >> 32, keys & (2**32 - 1)
    is_opening = np.diff(keys, prepend=-(2**32)) > _SILENCE
    settled = np.zeros(user_count, np.int64)
    np.maximum.at(settled, owners[is_opening], days[is_opening] + MONTH)
    is_bulk = counts >= np.where(is_opening, _BULK_AT_FIRST, _BULK_ON_ANY_DAY)
    if len(timed):
        # Whoever connects a player late plays their old favourites first, a few each day.
        is_young = (days < settled[owners]) & (days >= settled[owners] - MONTH)
        is_young &= settled[owners] > np.median(settled[settled > 0]) + MONTH
        is_bulk |= is_young & (np.bincount(owners, counts * is_young) >= _BULK_AT_FIRST)[owners]
    found = first.copy()
    found[timed[is_bulk[day_of]]] = 0
    return found if found.any() else first, settled
