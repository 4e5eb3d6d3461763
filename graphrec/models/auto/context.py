"""The user of one query, in the rows of one build."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.places import location_level
from graphrec.models.fitted import Entries
from graphrec.models.strength import strengths

MOST_ITEMS = 300
MOST_FRIENDS = 300
NEARBY = 30


class Weighted(NamedTuple):
    """Some users or items, each with a number."""

    rows: NDArray
    weights: NDArray

    def best(self, count: int) -> Weighted:
        """The heaviest first; among equals, the lower row."""
        rows, weights = self
        if len(rows) > 2 * count:
            kept = weights >= np.partition(weights, -count)[-count]
            rows, weights = rows[kept], weights[kept]
        order = np.lexsort((rows, -weights))[:count]
        return Weighted(rows[order], weights[order])


NO_ROWS = np.empty(0, np.int64)
NOBODY = Weighted(NO_ROWS, np.empty(0))
NO_ENTRIES = Entries(NO_ROWS, NO_ROWS, np.empty(0))


@dataclass(frozen=True)
class UserContext:
    """All that features are computed from, about one user or newcomer."""

    row: int  # -1 for someone the build never saw
    liked: Weighted
    excluded: NDArray
    alike: Weighted | None  # the stored taste edges, if they were built from this profile
    friends: NDArray  # their rows, likewise
    friends_heard: Entries
    nearby: Weighted  # those who listen in the closest places
    mixture: NDArray | None
    regions: NDArray  # the home state and the home country; -1 for either that is unknown


def pick_favourites(rows: NDArray, plays: NDArray) -> Weighted:
    """The items that speak for a user, with their strengths."""
    liking, known = strengths(plays), rows >= 0
    return Weighted(rows[known].astype(np.int64), liking[known]).best(MOST_ITEMS)


def home_regions(plays: Mapping[str, float]) -> list[str]:
    """The state and the country with the most plays; "" where there is none."""
    ordered = sorted(plays, key=lambda region: (-plays[region], region))
    return [
        next((region for region in ordered if location_level(region) == level), "")
        for level in ("state", "country")
    ]
