"""Retrieval through a `GraphView`, for serving."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphrec.data.limits import counted_friends
from graphrec.data.profile import Profile
from graphrec.geo.coarsening import coarsen_mixtures
from graphrec.geo.emd import component_emd
from graphrec.geo.mixtures import components
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import (
    MOST_FRIENDS,
    NEARBY,
    NOBODY,
    UserContext,
    Weighted,
    home_regions,
    select_history,
)
from graphrec.models.auto.retrieval import PLACE, TASTE, Retriever
from graphrec.models.fitted import Entries, key_by_id
from graphrec.models.view import GraphView

_SHORTLIST = 2000


class ViewRetriever(Retriever):
    """Retrieves for one query. Items newer than the build get rows from `unseen_row` on."""

    def __init__(
        self, view: GraphView, artifacts: Artifacts, profile: Profile, use_friends: bool
    ) -> None:
        self.view, self.artifacts, self.profile = view, artifacts, profile
        self.friends = counted_friends(profile.friends)[:MOST_FRIENDS] if use_friends else []
        self._excluded = profile.excluded
        self._newer: dict[str, int] = {}

    def read_context(self) -> UserContext:
        """The profile in the rows of the build."""
        artifacts, profile = self.artifacts, self.profile
        row = artifacts.users.row.get(profile.id, -1)
        heard = self.view.items_of(self.friends)
        theirs = [heard.get(friend, ()) for friend in self.friends]
        source = np.repeat(np.arange(len(theirs)), np.array([*map(len, theirs)], int))
        items = self._rows([item for items in theirs for item in items])
        nearby, mixture = NOBODY, None
        if artifacts.mixtures is not None and profile.mixture is not None:
            mixture = coarsen_mixtures(np.array(profile.mixture))
            nearby = self._nearby(row, mixture)
        regions = np.array([-1, -1])
        if artifacts.region_items is not None:
            regions = artifacts.regions.rows(home_regions(profile.regions))
        return UserContext(
            row,
            select_history(
                artifacts.items.rows([*profile.plays]), np.array([*profile.plays.values()])
            ),
            self._excluded_rows,
            self._stored(TASTE) if profile.built else None,
            artifacts.users.rows(self.friends),
            Entries(source, items, np.ones(len(items))),
            nearby,
            mixture,
            regions,
        )

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        weights = key_by_id(self.artifacts.users, *users)
        return self._rows(self.view.ids_heard_by(weights, self._excluded, limit))

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        weights = key_by_id(self.artifacts.items, *items)
        return self._rows(self.view.ids_similar_to(weights, self._excluded, limit))

    def ids(self, rows: NDArray) -> list[str]:
        """The ids of these rows of items."""
        built, newer = self.artifacts.items.ids, list(self._newer)
        return [
            built[row] if row < len(built) else newer[row - len(built)] for row in rows.tolist()
        ]

    def _rows(self, ids: Sequence[str]) -> NDArray:
        rows = self.artifacts.items.rows(ids)
        for at in sorted(np.flatnonzero(rows < 0).tolist(), key=ids.__getitem__):
            rows[at] = self._newer.setdefault(ids[at], self.artifacts.unseen_row + len(self._newer))
        return rows

    @cached_property
    def _excluded_rows(self) -> NDArray:
        """The excluded items that have a row. The view leaves out the others by id."""
        known = (self.artifacts.items.row, self._newer)
        excluded = [rows[key] for rows in known for key in rows.keys() & self._excluded]
        if (allowed := self.view.allowed).admits_all:
            return np.array(excluded, int)
        excluded += [row for key, row in self._newer.items() if key not in allowed]
        filtered = np.flatnonzero(~allowed.mask(self.artifacts.items))
        return np.append(filtered, np.array(excluded, int))

    def _stored(self, part: str) -> Weighted:
        edges = self.view.neighbours(self.profile.id, part)
        rows = self.artifacts.users.rows([*edges])
        return Weighted(rows[rows >= 0], np.array([*edges.values()])[rows >= 0])

    def _nearby(self, row: int, mixture: NDArray) -> Weighted:
        """The stored place edges or, for a profile that the build never saw, what they would be."""
        if self.profile.built:
            return self._stored(PLACE).best(NEARBY)
        mine = components(mixture)
        users, centres = self.artifacts.centres
        # Close mixtures have close centres, and centres are far cheaper to compare.
        gaps = np.square(centres - mine[0, :, 0] @ mine[0, :, 1:4]).sum(axis=1)
        users = Weighted(users, -gaps).best(_SHORTLIST).rows
        users = users[users != row]
        assert self.artifacts.mixtures is not None
        theirs = components(self.artifacts.mixtures[users].astype(np.float64))
        km = component_emd(mine.ravel(), theirs.reshape(-1, 15).T)
        return Weighted(users, 1 / (1 + km)).best(NEARBY)
