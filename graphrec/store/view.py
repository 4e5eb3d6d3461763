"""The traversals that models ask for, in Cypher that both stores share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from heapq import nsmallest
from io import BytesIO
from typing import TYPE_CHECKING, Any, TypeVar

from graphrec.data import limits
from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.models.view import Reached
from graphrec.runtime.cache import Cache
from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.heavy_users import CountedItems, HeavyUsers
from graphrec.store.queries import query
from graphrec.store.state import BuildInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")

# Ladybug searches a list parameter from its start for every row, so longer ones are cut here.
_EXCLUDED_IN_CYPHER = 256


class CypherView:
    """Implements `graphrec.models.view.Walk`. Without `built`, it follows no SIMILAR edge."""

    def __init__(
        self, session: Session, level: Level, built: BuildInfo | None, cache: Cache
    ) -> None:
        self.session, self.level, self._built, self._cache = session, level, built, cache
        self._items = schema.HEARD[level].target
        self._blanks = schema.blanks_of(level) | {"rounded_score": query("view/rounded_score")}

    @property
    def built(self) -> BuildInfo:
        assert self._built is not None
        return self._built

    def profile(self, user: str) -> Profile | None:
        found = self._heavy.profiles.get(user) or self._read_profile(user)
        if found is None:
            return None
        profile, changed = found
        return replace(
            profile, built=bool(self._built and changed and changed <= self._built.revision)
        )

    def _read_profile(self, user: str) -> tuple[Profile, int | None] | None:
        """With the revision of its last change. Items that do not count are as good as hidden."""
        rows = self._rows("profile", user=user)
        if not rows:
            return None
        items, plays, friends, hidden, regions, visits, mixture, changed = rows[0]
        if hidden and self.level == "song":
            hidden = list(self.songs_by(hidden))
        profile = Profile(
            user,
            _paired(items, plays),
            sorted(set(friends or ()) - {user}),
            hidden or (),
            mixture or None,
            _paired(regions, visits),
        )
        if len(profile.plays) > limits.ITEMS_A_USER:
            counted = self._heavy.items_of(self.session, user).plays
            hidden = [*profile.hidden, *(item for item in items if item not in counted)]
            profile = replace(profile, plays=counted, hidden=hidden)
        if len(items or ()) > limits.ITEMS_A_USER or len(profile.friends) > limits.FRIENDS_A_USER:
            self._heavy.keep_profile(profile, changed)
        return profile, changed

    def load_arrays(self, restore: Callable[[Mapping[str, NDArray]], T]) -> T:
        def load() -> T:
            import numpy as np

            stored = blobs.read(self.session, schema.ARRAYS, self.built.arrays).items()
            return restore(
                {
                    name.partition("/")[2]: np.load(BytesIO(data), allow_pickle=False)
                    for name, data in stored
                }
            )

        return self._cache.get((self.built.name, self.level, restore), self.built.token, load)

    def profiles(self, users: Sequence[str]) -> list[Profile]:
        if not users:
            return []
        users = list(users)
        mixtures: dict[str, Any] = {}
        regions: dict[str, dict[str, int]] = {}
        if self.session.state.sizes.get("places"):
            mixtures = {row[0]: row[1] for row in self._rows("mixtures", users=users)}
            regions = {row[0]: _paired(*row[1:]) for row in self._rows("regions", users=users)}
        heavy, rows = self._rows_unless_heavy("plays", users)
        heard = {user: _paired(items, plays) for user, items, plays in rows}
        heard |= {user: counted.plays for user, counted in heavy.items()}
        return [
            Profile(user, plays, (), (), mixtures.get(user) or None, regions.get(user, {}))
            for user, plays in heard.items()
        ]

    def changed_profiles(self) -> list[Profile]:
        if self.session.state.changes == self.built.changes:
            return []
        changed = self._rows("changed_users", revision=self.built.revision)
        return self.profiles([user for (user,) in changed])

    def neighbours(self, user: str, part: str) -> dict[str, float]:
        return self._nearest(schema.USER, user, self.built.user_edges[part])

    def nearest_items(self, item: str, part: str) -> dict[str, float]:
        return self._nearest(self._items, item, self.built.item_edges[part])

    def friends_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        kept = self._heavy.circles
        circles = {user: kept[user] for user in users if user in kept}
        others = [user for user in users if user not in circles]
        for user, friends in self._rows("friends", users=others) if others else ():
            circles[user] = sorted(set(friends or ()) - {user})
            if len(circles[user]) > limits.FRIENDS_A_USER:
                kept[user] = circles[user]
        return circles

    def heard_by(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        if not weights:
            return []
        if not self._heavy.among(self.session, weights):
            return self._sum_in_cypher(weights, excluded, limit)
        best = self._sum_in_memory(weights, excluded, limit)
        names = self.names([item.id for item in best])
        return [replace(item, name=names.get(item.id, item.id)) for item in best]

    def _sum_in_memory(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        """`heard_by` without names, where Cypher would follow every edge of a heavy user."""
        import numpy as np

        from graphrec.similarity.ties import rounded

        heavy, rows = self._rows_unless_heavy("items_with_listeners", weights)
        heard = {user: _paired(items, listeners) for user, items, listeners in rows}
        heard |= {user: counted.listeners for user, counted in heavy.items()}
        sums: dict[str, float] = defaultdict(float)
        listeners: dict[str, int] = {}
        for user, items in heard.items():
            listeners |= items
            for item in items:
                sums[item] += weights[user]
        for item in excluded:
            sums.pop(item, None)
        levels = rounded(np.array([*sums.values()], float)).tolist()
        keys = zip(levels, sums, strict=True)
        best = nsmallest(limit, ((-at, -listeners[item], item) for at, item in keys if at > 0))
        return [
            Reached(
                item,
                item,
                listeners[item],
                sums[item],
                {user: weights[user] for user, items in heard.items() if item in items},
            )
            for *_, item in best
        ]

    def _sum_in_cypher(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        # Names and exclusions cost less for the few best than for all that is reached, and
        # Ladybug sorts everything unless the limit is written out. Powers of two keep the
        # statements few.
        barred = set(excluded)
        most = 1 << (limit + len(barred) - 1).bit_length()
        text = query("view/heard_by", most=str(most), **self._blanks)
        rows = self.session.rows(text, seeds=seeds_of(weights))
        best = [row for row in rows if row[0] not in barred][:limit]
        names = self.names([row[0] for row in best])
        return [
            Reached(item, names.get(item, item), listeners, score, {v: weights[v] for v in via})
            for item, listeners, score, via in best
        ]

    def similar_to(
        self, weights: Mapping[str, float], part: str, q: float, excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        build = self.built.item_edges[part]
        rows = self._best("similar_to", weights, excluded, limit, build=build, q=float(q))
        return [
            Reached(item, name or item, listeners, score, _paired(via, shares))
            for item, name, listeners, score, via, shares in rows
        ]

    def ids_heard_by(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[str]:
        if self._heavy.among(self.session, weights):
            return [item.id for item in self._sum_in_memory(weights, excluded, limit)]
        return [item for (item,) in self._best("ids_heard_by", weights, excluded, limit)]

    def ids_similar_to(
        self,
        weights: Mapping[str, float],
        parts: Sequence[str],
        excluded: Sequence[str],
        limit: int,
    ) -> list[str]:
        builds = [build for part, build in self.built.item_edges.items() if part in parts]
        rows = self._best("ids_similar_to", weights, excluded, limit, builds=builds)
        return [item for (item,) in rows]

    def items_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        heavy, rows = self._rows_unless_heavy("items_of", users)
        heard = {user: items or [] for user, items in rows}
        return heard | {user: list(counted.plays) for user, counted in heavy.items()}

    def popular(self, excluded: Sequence[str], limit: int) -> list[Reached]:
        barred = set(excluded)
        return [
            Reached(item, name or item, listeners, float(listeners), {})
            for item, name, listeners in self._rows("popular", most=limit + len(barred))
            if item not in barred
        ][:limit]

    def names(self, items: Sequence[str]) -> dict[str, str]:
        return self.names_in(self._items, items)

    def location_names(self, locations: Sequence[str]) -> dict[str, str]:
        return self.names_in(schema.LOCATION, locations)

    def names_in(self, nodes: schema.Nodes, ids: Sequence[str]) -> dict[str, str]:
        """Of the ids that exist. A node with no name goes by its id."""
        text = query("view/names", Label=nodes.name, name=schema.NAME[nodes])
        rows = self.session.rows(text, ids=list(ids)) if ids else ()
        return {key: name or key for key, name in rows}

    def artists_of(self, songs: Sequence[str]) -> dict[str, str]:
        return {song: artist for song, artist, _ in self._credits(songs)}

    def artist_names_of(self, songs: Sequence[str]) -> dict[str, str]:
        return {song: name or artist for song, artist, name in self._credits(songs)}

    def songs_by(self, artists: Sequence[str]) -> dict[str, int]:
        """With the listeners of each."""
        rows = self._rows("songs_by", artists=list(artists))
        return {song: listeners or 0 for song, listeners in rows if song is not None}

    @property
    def _heavy(self) -> HeavyUsers:
        revision = self.session.state.token
        return self._cache.get(("heavy", self.level), revision, lambda: HeavyUsers(self.level))

    def _rows_unless_heavy(
        self, name: str, users: Collection[str]
    ) -> tuple[dict[str, CountedItems], Sequence[Sequence[Any]]]:
        """The heavy users' items, and a query's rows for the others."""
        heavy = self._heavy.among(self.session, users)
        others = [user for user in users if user not in heavy]
        return heavy, self._rows(name, users=others) if others else ()

    def _credits(self, songs: Sequence[str]) -> list[Sequence[Any]]:
        rows = self._rows("artists_of", songs=list(songs)) if songs else ()
        return [row for row in rows if row[1] is not None]

    def _rows(self, name: str, /, **parameters: Any) -> Sequence[Sequence[Any]]:
        return self.session.rows(query(f"view/{name}", **self._blanks), **parameters)

    def _nearest(self, nodes: schema.Nodes, key: str, build: int) -> dict[str, float]:
        text = query("view/nearest", Label=nodes.name)
        ((ids, scores, ranks),) = self.session.rows(text, id=key, build=build)
        edges = sorted(zip(ranks, ids, scores, strict=True)) if ids else ()
        return {other: score for _, other, score in edges}

    def _best(
        self,
        name: str,
        weights: Mapping[str, float],
        excluded: Sequence[str],
        limit: int,
        **parameters: Any,
    ) -> list[Sequence[Any]]:
        if not weights:
            return []
        rest = set(excluded[_EXCLUDED_IN_CYPHER:])
        rows = self._rows(
            name,
            seeds=seeds_of(weights),
            excluded=list(excluded[:_EXCLUDED_IN_CYPHER]),
            most=limit + len(rest),
            **parameters,
        )
        return [row for row in rows if row[0] not in rest][:limit]


def seeds_of(weights: Mapping[str, float]) -> list[dict[str, object]]:
    return [{"id": key, "weight": float(weight)} for key, weight in weights.items()]


def _paired(keys: Sequence[str] | None, values: Sequence[T]) -> dict[str, T]:
    """Ladybug collects no rows into null, and a missing edge still has its default value."""
    return dict(zip(keys, values, strict=True)) if keys else {}
