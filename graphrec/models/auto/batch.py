"""Some listeners who ask for lists, with ids turned into the build's row numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.geo.places import location_level
from graphrec.models.auto.rows import Rows
from graphrec.models.strength import strengths_by_row

MOST_ITEMS = 300
MOST_FRIENDS = 300
NEARBY = 30
_CELLS_IN_A_BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Batch:
    """All that features are computed from, with a row for each user or newcomer."""

    users: NDArray  # -1 for someone the build never saw
    history: Rows  # their items, with strengths
    excluded: Rows
    friends: Rows  # its columns are rows of `friend_items` and `friend_users`
    nearby: Rows  # those who listen in the closest places
    regions: NDArray  # the home state and the home country; -1 for either that is unknown
    mixtures: NDArray  # NaN for somebody with no position
    friend_items: csr_array
    friend_users: NDArray  # -1 for a friend whom the build never saw
    allowed: NDArray | None = None  # a mask of items, if a filter leaves some out

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: NDArray) -> Batch:
        """The batch of these listeners."""
        lists = ("history", "excluded", "friends", "nearby")
        return replace(
            self,
            users=self.users[rows],
            regions=self.regions[rows],
            mixtures=self.mixtures[rows],
            **{name: getattr(self, name).take(rows) for name in lists},
        )

    @cached_property
    def has_no_leads(self) -> NDArray:
        """For each listener, whether they have neither items nor friends."""
        return (self.history.sizes == 0) & (self.friends.sizes == 0)

    @cached_property
    def is_blank(self) -> NDArray:
        """For each listener, whether nothing at all is known of them."""
        return self.has_no_leads & (self.nearby.sizes == 0) & (self.regions < 0).all(axis=1)


def choose_batch_size(profile_sizes: NDArray) -> int:
    """How many listeners to score at once. Neighbours tend to be the users with most items."""
    sizes = profile_sizes.astype(np.float64)
    cells = float(sizes @ sizes) / max(float(sizes.sum()), 1) * min(len(sizes), 200)
    return int(np.clip(_CELLS_IN_A_BATCH / max(cells, 1), 8, 128))


def select_history(plays: Rows) -> Rows:
    """Each user's most played items that the build knows, with their strengths, in one order."""
    liked = plays.with_values(strengths_by_row(plays.starts, plays.values))
    return liked.where(plays.columns >= 0).best(MOST_ITEMS).sort()


def home_regions(plays: Mapping[str, float]) -> list[str]:
    """The state and the country with the most plays; "" where there is none."""
    ordered = sorted(plays, key=lambda region: (-plays[region], region))
    return [
        next((region for region in ordered if location_level(region) == level), "")
        for level in ("state", "country")
    ]


def place_nowhere(count: int) -> tuple[Rows, NDArray, NDArray]:
    """The `nearby`, `regions` and `mixtures` of so many listeners with no place."""
    nobody = Rows.of_sizes(np.zeros(count, int), np.empty(0), np.empty(0, np.float32))
    return nobody, np.full((count, 2), -1), np.empty((count, 0), np.float32)
