"""The user of one query, with ids turned into the build's row numbers."""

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
        """The `count` with the highest weights, in order. The lower row wins a tie."""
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
    history: Weighted  # their items, with strengths
    excluded: NDArray
    stored_neighbours: Weighted | None  # by taste; None if the profile changed since the build
    friends: NDArray  # -1 for a friend whom the build never saw
    friends_heard: Entries
    nearby: Weighted  # those who listen in the closest places
    mixture: NDArray | None
    regions: NDArray  # the home state and the home country; -1 for either that is unknown


def select_history(rows: NDArray, plays: NDArray) -> Weighted:
    """A user's most played items that the build knows, with their strengths."""
    strength, known = strengths(plays), rows >= 0
    return Weighted(rows[known].astype(np.int64), strength[known]).best(MOST_ITEMS)


def home_regions(plays: Mapping[str, float]) -> list[str]:
    """The state and the country with the most plays; "" where there is none."""
    ordered = sorted(plays, key=lambda region: (-plays[region], region))
    return [
        next((region for region in ordered if location_level(region) == level), "")
        for level in ("state", "country")
    ]
