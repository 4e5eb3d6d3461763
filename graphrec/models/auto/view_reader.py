"""Reading listeners from a `GraphView`, and retrieving their candidates through it."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import chain, compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from graphrec.data.limits import counted_friends
from graphrec.data.play_times import DAY
from graphrec.data.profile import Profile
from graphrec.geo.coarsening import coarsen_mixtures
from graphrec.geo.emd import component_emd
from graphrec.geo.mixtures import WIDTH, components
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.batch import (
    MOST_FRIENDS,
    NEARBY,
    Batch,
    home_regions,
    place_nowhere,
    select_history,
)
from graphrec.models.auto.retrieval import PLACE, Retriever
from graphrec.models.auto.rows import Rows
from graphrec.models.fitted import key_by_id, take_ids
from graphrec.models.trends import to_days
from graphrec.models.view import GraphView, Weights

_SHORTLIST = 2000


class ViewReader(Retriever):
    """For one batch. Items newer than the build get rows from `unseen_row` on.

    `newer` are those that are known beforehand.
    """

    def __init__(self, view: GraphView, artifacts: Artifacts, newer: Sequence[str] = ()) -> None:
        self._view: GraphView | None = view
        self.artifacts, self.level = artifacts, view.level
        self.friends: list[str] = []  # the rows of the batch's `friend_items`
        self._newer = {key: artifacts.unseen_row + at for at, key in enumerate(newer)}
        self._excluded: list[str] = []

    def with_view(self, view: GraphView | None) -> Self:
        """A copy that reads another view of the same revision, or none while it is kept."""
        other = copy(self)
        other._view, other._newer = view, dict(self._newer)
        return other

    @property
    def view(self) -> GraphView:
        """What it reads."""
        assert self._view
        return self._view

    def read_batch(self, profiles: Sequence[Profile], use_friends: bool) -> Batch:
        """These profiles in the rows of the build."""
        artifacts, allowed = self.artifacts, self.view.allowed
        circles = [counted_friends(one.friends)[: MOST_FRIENDS * use_friends] for one in profiles]
        self.friends = sorted(set(chain.from_iterable(circles)))
        friend_users = artifacts.users.rows(self.friends)
        theirs = self._read_friends_items(friend_users)
        numbers = {friend: at for at, friend in enumerate(self.friends)}
        friends = Rows.join([[numbers[friend] for friend in circle] for circle in circles])

        ids = [*chain.from_iterable(one.plays for one in profiles)]
        counts = np.fromiter(chain.from_iterable(one.plays.values() for one in profiles), float)
        plays = Rows.of_sizes(
            [len(one.plays) for one in profiles], artifacts.items.rows(ids), counts
        )
        self._excluded = profiles[0].excluded
        excluded = self._to_rows([one.excluded for one in profiles])
        mask = None
        if not allowed.admits_all:
            mask = np.append(allowed.mask(artifacts.items), [key in allowed for key in self._newer])
        users = artifacts.users.rows([one.id for one in profiles])
        return Batch(
            users,
            select_history(plays),
            excluded,
            friends,
            *self._read_places(profiles, users),
            theirs.to_matrix(artifacts.unseen_row + len(self._newer)),
            friend_users,
            None if mask is None else mask.astype(bool),
        )

    def heard_by(self, batch: Batch, users: Rows, limit: int) -> Rows:
        weights = key_by_id(self.artifacts.users, users.columns, users.values)
        return self._traverse(self.view.ids_heard_by, weights, limit)

    def similar_to(self, batch: Batch, items: Rows, limit: int) -> Rows:
        weights = key_by_id(self.artifacts.items, items.columns, items.values)
        return self._traverse(self.view.ids_similar_to, weights, limit)

    def ids(self, rows: NDArray) -> list[str]:
        """The ids of these rows of items."""
        built, newer = self.artifacts.items.ids, list(self._newer)
        if not newer:
            return [*map(built.__getitem__, rows.tolist())]
        return [
            built[row] if row < len(built) else newer[row - len(built)] for row in rows.tolist()
        ]

    def confirm_finds(self, users: NDArray, items: NDArray, days: NDArray) -> NDArray:
        """Which of the build's first listens still stand. An older play may have come since."""
        names = take_ids(self.artifacts.users, users)
        changed = set(names).intersection(self.view.changed_users() if names else ())
        if not changed:
            return np.ones(len(users), bool)
        firsts = self.view.first_listens(sorted(changed), int(days.min() - 1) * DAY)
        pairs = zip(names, self.ids(items), strict=True)
        times = np.array([firsts.get(user, {}).get(item, 0) for user, item in pairs])
        return (to_days(times) == days) | [name not in changed for name in names]

    def _read_friends_items(self, users: NDArray) -> Rows:
        """From the graph for those whose listens changed. The build has the others' already."""
        is_newer = users < 0
        if len(users) and (changed := self.view.changed_users()):
            is_newer |= np.fromiter(map(set(changed).__contains__, self.friends), bool)
        built = Rows.of(self.artifacts.user_items, users[~is_newer])
        built = built.with_values(np.ones(len(built.values)))
        if not is_newer.any():
            return built
        newer = [*compress(self.friends, is_newer)]
        items = self.view.items_of(newer)
        read = self._to_rows([items.get(friend, ()) for friend in newer])
        both = Rows.of_sizes(
            *(
                np.append(getattr(built, part), getattr(read, part))
                for part in ("sizes", "columns", "values")
            )
        )
        return both.take(np.argsort(np.argsort(is_newer, kind="stable")))

    def _traverse(self, follow: Callable[..., list[str]], weights: Weights, limit: int) -> Rows:
        """A view takes one listener at a time, so the batch must have only one."""
        return self._to_rows([follow(weights, self._excluded, limit) if weights else ()])

    def _to_rows(self, lists: Sequence[Sequence[str]]) -> Rows:
        ids = [*chain.from_iterable(lists)]
        rows = self.artifacts.items.rows(ids)
        for at in sorted(np.flatnonzero(rows < 0).tolist(), key=ids.__getitem__):
            rows[at] = self._newer.setdefault(ids[at], self.artifacts.unseen_row + len(self._newer))
        return Rows.of_sizes([*map(len, lists)], rows, np.ones(len(rows), np.float32))

    def _read_places(
        self, profiles: Sequence[Profile], users: NDArray
    ) -> tuple[Rows, NDArray, NDArray]:
        artifacts = self.artifacts
        nearby, regions, mixtures = place_nowhere(len(profiles))
        if artifacts.region_items is not None:
            homes = [home for one in profiles for home in home_regions(one.regions)]
            regions = artifacts.regions.rows(homes).reshape(-1, 2)
        if artifacts.mixtures is not None:
            exact = np.array([one.mixture or [np.nan] * WIDTH for one in profiles])
            mixtures = coarsen_mixtures(exact)
            found = map(self._find_nearby, profiles, users.tolist(), mixtures)
            nearby = Rows.join(*zip(*found, strict=True))
            nearby = nearby.where(nearby.columns >= 0).best(NEARBY).sort()
        return nearby, regions, mixtures.astype(np.float32)

    def _find_nearby(self, profile: Profile, row: int, mixture: NDArray) -> tuple[NDArray, NDArray]:
        """The stored place edges or, for a profile that the build never saw, what they would be."""
        artifacts = self.artifacts
        if profile.built or not profile.mixture:
            edges = self.view.neighbours(profile.id, PLACE) if profile.mixture else {}
            return artifacts.users.rows([*edges]), np.array([*edges.values()])
        mine = components(mixture)
        users, centres = artifacts.centres
        # Close mixtures have close centres, and centres are far cheaper to compare.
        gaps = np.square(centres - mine[0, :, 0] @ mine[0, :, 1:4]).sum(axis=1)
        users = users[np.argsort(gaps, kind="stable")[:_SHORTLIST]]
        users = users[users != row]
        theirs = artifacts.place_components[users].astype(np.float64)
        return users, 1 / (1 + component_emd(mine.ravel(), theirs.reshape(-1, 15).T))
