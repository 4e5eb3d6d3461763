"""The graph as one list sees it, through Cypher that both stores share."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from graphrec.data import limits
from graphrec.data.play_times import find_horizon
from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.models.fitted import Arrays, take_ids
from graphrec.models.query import Query
from graphrec.models.reaching import Followed, Ranking
from graphrec.models.view import GraphView, KnownNames, Marks, Reached, Weights
from graphrec.models.visibility import EVERYTHING, Visibility
from graphrec.runtime.cache import Cache, Recent
from graphrec.similarity.ties import round_scores
from graphrec.store import catalogue, queries, schema
from graphrec.store.base import Session
from graphrec.store.blobs import read_arrays
from graphrec.store.heavy_users import CountedItems, HeavyUsers
from graphrec.store.item_index import ItemIndex
from graphrec.store.state import BuildInfo

T = TypeVar("T")
Records = Sequence[Sequence[Any]]


_ALL_ROWS = 1 << 30
_LISTS_REMEMBERED = 48
# A server describes the first items of a profile at once, which spares a list two round trips.
_DESCRIBED = {
    "neo4j": "collect([i.id, coalesce(i.{}, i.id), coalesce(i.listeners, 0)])[..200]",
    "ladybug": "count(i) * 0",
}


class CypherView(GraphView):
    """One revision of either store. Without `built`, it has no fitted edges or arrays."""

    def __init__(
        self,
        session: Session,
        cache: Cache,
        level: Level,
        built: BuildInfo | None = None,
        visibility: Visibility = EVERYTHING,
    ) -> None:
        self.session, self.level, self.visibility = session, level, visibility
        self._built, self._cache, self.overlay = built, cache, session.overlay
        # For what a list asks about its listener. A traversal is always run.
        self._recalling = session.recalling()
        self._find_index = lru_cache(partial(ItemIndex.find, session, cache, level))
        self.user_parts: dict[str, int] = built.user_edges if built else {}
        self.item_parts: dict[str, int] = built.item_edges if built else {}
        rounding = queries.read_query("view/rounded_score")
        marks = schema.MARKS | {"skips": schema.SKIPPED}
        self._mark_tables = {name: e for name, e in marks.items() if session.state.holds(e)}
        self._blanks = schema.blanks_of(level) | {
            "rounded_score": rounding,
            "MARKS": "|".join(sorted({edges.name for edges in self._mark_tables.values()})),
            "names": "collect(coalesce(i.name, ''))" if level == "artist" else "count(i) * 0",
            "described": _DESCRIBED[session.dialect].format(schema.blanks_of(level)["name"]),
        }
        # What reading a profile has shown, so that nothing need ask again.
        self._described: dict[str, tuple[str, int]] = {}
        self._marks: dict[str, Marks] = {}
        self._played_names: dict[str, list[str]] = {}
        self._taken_back: dict[str, set[str]] = {}  # stored items that pending events remove

    def load_arrays(self, read: Callable[[Arrays], T]) -> T:
        if not (built := self._built):
            return read({})
        key = built.name, self.level
        arrays = self._cache.get(key, built.token, partial(read_arrays, self.session, built))
        return self._cache.get((*key, read), built.token, partial(read, arrays))

    def changed_users(self) -> list[str]:
        if not self._built or self.session.state.changes == self._built.changes:
            return []
        return [user for (user,) in self._recall("changed_users", revision=self._built.revision)]

    def find_latest_time(self) -> int:
        built, state = self._built, self.session.state
        if not (built and self.visibility.time) or state.changes == built.changes:
            return 0
        read = partial(self._run, "latest_time", revision=built.revision, horizon=find_horizon())
        rows = self._cache.get(("latest", built.name, self.level), (state.token, built.token), read)
        return (rows and rows[0][0]) or 0

    def first_listens(self, users: Sequence[str], since: int) -> dict[str, dict[str, int]]:
        is_asked = users and self.visibility.time
        rows = self._recall("first_listens", users=list(users), since=since) if is_asked else ()
        return {user: _zip(items, times) for user, items, times in rows}

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        if not (self._built and self.allowed.admits_all):  # a filter may be very large
            return make()
        name, version = ("remembered", self._built.name, self.level), self._built.token
        start: Callable[[], Recent[T]] = partial(Recent, _LISTS_REMEMBERED, lambda _: 1)
        return self._cache.get(name, (self.session.state.token, version), start).get(key, make)

    def friends_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        kept = self._heavy.friends
        found = {user: kept[user] for user in users if user in kept}
        others = [user for user in users if user not in found]
        for user, friends in self._recall("friends", users=others) if others else ():
            found[user] = sorted(set(friends or ()) - {user})
            if len(found[user]) > limits.FRIENDS_A_USER:
                kept[user] = found[user]
        return {user: [*self.overlay.update_friends(user, found.get(user, ()))] for user in users}

    def select_visible(self, listeners: Mapping[str, int]) -> Collection[str]:
        return self.overlay.select_visible(self.level, listeners)

    def items_of(self, users: Sequence[str], *, recall: bool = False) -> dict[str, list[str]]:
        """What each user has heard. With `recall`, the next list of one listener may reuse it."""
        if index := self._index:
            session = self._recalling if recall else self.session
            starts, edges = index.follow_plays(session, self._heavy, users)
            ids = iter(take_ids(index.items, edges.columns))
            sizes = np.bincount(edges.source, minlength=len(starts)).tolist()
            return {user: [*islice(ids, n)] for user, n in zip(starts, sizes, strict=True)}
        heavy, rows = self._run_unless_heavy("items_of", users)
        heard = {user: items or [] for user, items in rows}
        return heard | {user: list(counted.plays) for user, counted in heavy.items()}

    def ids_heard_by(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        if index := self._index:
            return self._rank(index).best_ids(self._follow_plays(index, weights), excluded, limit)
        if self._heavy.find_among(self.session, weights):
            sums = self._sum_in_python(weights)
            return [row[0] for row in self._keep_best(sums, excluded, limit)]
        return [item for (item,) in self._traverse("ids_heard_by", "id", weights, excluded, limit)]

    def ids_similar_to(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        builds = [*self.item_parts.values()]
        if index := self._index:
            followed = index.follow_similar(self.session, [*weights], builds).weigh(weights)
            return self._rank(index).best_ids(followed, excluded, limit)
        rows = self._traverse("ids_similar_to", "id", weights, excluded, limit, builds=builds)
        return [item for (item,) in rows]

    def most_heard(self, excluded: Sequence[str], limit: int) -> dict[str, int]:
        barred = set(excluded)
        most = self._count_needed(limit + len(barred))
        read = partial(self._run, "popular", most=most)
        if self.allowed.only is None:
            rows = self._index.most_heard(most).items() if self._index else read()
        else:  # that is every item, which is worth keeping for the next list
            rows = self._cache.get(("most heard", self.level), self.session.state.token, read)
        kept = ((item, n) for item, n in rows if item in self.allowed and item not in barred)
        return dict(islice(kept, limit))

    def describe(self, items: Collection[str]) -> dict[str, tuple[str, int]]:
        if items and self._index:
            return self._index.describe(items)
        found = {item: self._described[item] for item in items if item in self._described}
        others = [item for item in items if item not in found]
        text, columns = self._read_query("describe"), "item, name, listeners"
        rows = self.session.many_rows(text, columns, ids=others) if others else ()
        return found | {item: (name, listeners) for item, name, listeners in rows}

    def artists_of(self, songs: Sequence[str]) -> dict[str, tuple[str, str]]:
        if songs and self.level == "song" and self._index:
            return self._index.artists_of(self.session, self._cache, songs)
        return catalogue.read_credits(self._recalling, songs)

    def marks(self, user: str) -> Marks:
        if user not in self._marks:
            parts = (
                queries.read_query(
                    "view/marks",
                    **edges.blanks,
                    table=table,
                    name=schema.NAME[edges.target],
                    skips="r.skips" if edges.properties else "0",
                )
                for table, edges in self._mark_tables.items()
            )
            rows = self._recalling.rows("\nUNION ALL\n".join(parts), user=user)
            rows = sorted(tuple(row) for row in rows if row[1] is not None)
            named = {t: {row[1]: row[2] for row in rows if row[0] == t} for t in schema.MARKS}
            self._marks[user] = Marks(**named, skips=[r[2:] for r in rows if r[0] == "skips"])
        return self.overlay.update_marks(user, self._marks[user])

    def location_names(self, locations: Collection[str]) -> dict[str, str]:
        if not (locations and self._index):
            return catalogue.read_names(self.session, schema.LOCATION, locations)
        read = partial(catalogue.read_location_names, self.session)
        names = self._cache.get("location names", self.session.state.token, read)
        return {key: names[key] for key in locations if key in names}

    def count_shared(self, users: Sequence[str]) -> Records:
        """Each item that several of these users heard, its listeners, and how many of them did."""
        if not (index := self._index):
            return self._run("shared_items", users=users)
        shared = np.bincount(index.follow_all_plays(self.session, users))
        rows = np.flatnonzero(shared > 1)
        counts = index.listeners[rows].tolist(), shared[rows].tolist()
        return [*zip(take_ids(index.items, rows), *counts, strict=True)]

    def _heard_names(self, user: str) -> KnownNames:
        if not (played := self._played_names.get(user)):
            played = next((names for names, *_ in self._recall("known_artists", user=user)), None)
        songs = self._recall("known_songs", user=user) if self.level == "song" else ()
        heard = KnownNames(played or (), songs=[(name, titles) for name, titles in songs if name])
        return self._drop_names(heard, gone) if (gone := self._taken_back.get(user)) else heard

    def _drop_names(self, heard: KnownNames, items: Collection[str]) -> KnownNames:
        names = {item: name for item, (name, _) in self.describe(items).items()}
        if self.level == "artist":
            return heard._replace(played=[n for n in heard.played if n not in names.values()])
        gone = {(artist, names[song]) for song, (_, artist) in self.artists_of([*names]).items()}
        songs = [(by, [t for t in titles if (by, t) not in gone]) for by, titles in heard.songs]
        return heard._replace(songs=songs)

    def _profile(self, user: str) -> Profile | None:
        found = self._heavy.profiles.get(user) or self._read_profile(user)
        if not self.overlay.has_user(user, found is not None):
            return None
        stored, changed = found or (Profile(user), None)
        plays = self.overlay.update_plays(user, self.level, stored.plays)
        if not (is_stored := plays is stored.plays):
            self._taken_back[user] = stored.plays.keys() - plays.keys()
        marks = self.marks(user)
        hidden = [*marks.hides]
        if self.level == "song":
            hidden = [*catalogue.read_songs_by(self._recalling, hidden), *marks.song_hides]
        return replace(
            stored,
            plays=plays,
            friends=self.overlay.update_friends(user, stored.friends),
            hidden=[*hidden, *stored.hidden] or (),
            built=bool(is_stored and self._built and changed and changed <= self._built.revision),
            loved=self._find_loved(marks) or (),
        )

    def _read_profile(self, user: str) -> tuple[Profile, int | None] | None:
        """A profile without marks, and its last change. Items past the limit become hidden."""
        if not (rows := self._recall("profile", user=user)):
            return None
        items, plays, names, described, friends, marked, mixture, changed = rows[0]
        self._described |= {row[0]: tuple(row[1:]) for row in (items and described) or ()}
        self._played_names[user] = names
        if not marked:
            self._marks[user] = Marks()
        friends = sorted(set(friends or ()) - {user})
        is_placed = self.session.state.sizes.get("places")
        rows = self._recall("regions", users=[user]) if is_placed else ()
        places = [*mixture] if mixture else None, _zip(*rows[0][1:]) if rows else {}
        profile = Profile(user, _zip(items, plays), friends, (), *places)
        if len(profile.plays) > limits.ITEMS_A_USER:
            counted = self._heavy.items_of(self.session, user).plays
            hidden = [item for item in items if item not in counted]
            profile = replace(profile, plays=counted, hidden=hidden)
        if len(items or ()) > limits.ITEMS_A_USER or len(friends) > limits.FRIENDS_A_USER:
            self._heavy.keep_profile(profile, changed)
        return profile, changed

    def _profiles(self, users: Sequence[str]) -> list[Profile]:
        users, placed = list(users), self.session.state.sizes.get("places")
        mixtures: dict[str, Any] = {}
        regions: dict[str, dict[str, int]] = {}
        if placed and self.visibility.coordinates:
            mixtures = {row[0]: row[1] for row in self._run("mixtures", users=users)}
        if placed and self.visibility.regions:
            regions = {row[0]: _zip(*row[1:]) for row in self._run("regions", users=users)}
        heavy, rows = self._run_unless_heavy("plays", users)
        heard = {user: _zip(items, plays) for user, items, plays in rows}
        heard |= {user: counted.plays for user, counted in heavy.items()}
        return [
            Profile(user, plays, (), (), mixtures.get(user) or None, regions.get(user, {}))
            for user, plays in heard.items()
        ]

    def _songs_by(self, artists: Sequence[str]) -> dict[str, dict[str, int]]:
        found = catalogue.read_by_artist(self._recalling, "songs_by", artists)
        visible = self.overlay.select_visible("song", dict(ChainMap(*found.values())))
        return {by: {s: n for s, n in songs.items() if s in visible} for by, songs in found.items()}

    def _edges_of(self, node: str, part: str, between_users: bool) -> dict[str, float]:
        nodes = schema.USER if between_users else schema.HEARD[self.level].target
        build = (self.user_parts if between_users else self.item_parts)[part]
        text = queries.read_query("view/nearest", Label=nodes.name)
        ((ids, scores, ranks),) = self.session.rows(text, id=node, build=build)
        edges = sorted(zip(ranks, ids, scores, strict=True)) if ids else ()
        return {other: score for _, other, score in edges}

    def _similar_to(self, weights: Weights, query: Query, q: float, part: str) -> list[Reached]:
        excluded, build = query.profile.excluded, self.item_parts[part]
        if index := self._index:
            followed = index.follow_similar(self.session, [*weights], [build]).weigh(weights, q)
            return self._rank(index).reach(followed, query)
        columns, edges = "id, listeners, score, via, shares", {"build": build, "q": float(q)}
        rows = self._traverse("similar_to", columns, weights, excluded, query.n, **edges)
        return [
            Reached(item, listeners, score, _zip(via, shares))
            for item, listeners, score, via, shares in rows
        ]

    def _heard_by(self, weights: Weights, query: Query) -> list[Reached]:
        if index := self._index:
            return self._rank(index).reach(self._follow_plays(index, weights), query)
        excluded = query.profile.excluded
        # Exclusions cost less among the few best than among all that is reached.
        if self._heavy.find_among(self.session, weights):
            sums = self._sum_in_python(weights)
        else:
            most = _round_limit(self._count_needed(query.n + len(excluded)))
            text = queries.read_query("view/heard_by", most=str(most), **self._blanks)
            sums = self.session.many_rows(
                text, "id, listeners, score, via", seeds=_to_seeds(weights)
            )
        return [
            Reached(item, listeners, score, {user: weights[user] for user in via})
            for item, listeners, score, via in self._keep_best(sums, excluded, query.n)
        ]

    def _sum_in_python(self, weights: Weights) -> Records:
        """The rows of `heard_by.cypher`, which would follow every edge of a heavy user."""
        heavy, rows = self._run_unless_heavy("items_with_listeners", weights)
        heard = {user: _zip(items, listeners) for user, items, listeners in rows}
        heard |= {user: counted.listeners for user, counted in heavy.items()}
        reached = defaultdict(list)
        for user, items in heard.items():
            for item in items.items():
                reached[item].append(user)
        return [(*item, sum(map(weights.__getitem__, via)), via) for item, via in reached.items()]

    def _follow_plays(self, index: ItemIndex, weights: Weights) -> Followed:
        return index.follow_plays(self.session, self._heavy, weights).weigh(weights)

    def _rank(self, index: ItemIndex) -> Ranking:
        return Ranking(index.items, index.listeners, self.allowed)

    @property
    def _index(self) -> ItemIndex | None:
        return self._find_index()

    @property
    def _heavy(self) -> HeavyUsers:
        revision = self.session.state.token
        return self._cache.get(("heavy", self.level), revision, partial(HeavyUsers, self.level))

    def _run(self, name: str, /, **parameters: Any) -> Records:
        return self.session.rows(self._read_query(name), **parameters)

    def _recall(self, name: str, /, **parameters: Any) -> Records:
        return self._recalling.rows(self._read_query(name), **parameters)

    def _read_query(self, name: str) -> str:
        return queries.read_query(f"view/{name}", **self._blanks)

    def _run_unless_heavy(
        self, name: str, users: Collection[str]
    ) -> tuple[dict[str, CountedItems], Records]:
        """The heavy users' items, and a query's rows for the others."""
        heavy = self._heavy.find_among(self.session, users)
        others = [user for user in users if user not in heavy]
        return heavy, self._run(name, users=others) if others else ()

    def _traverse(
        self,
        name: str,
        columns: str,
        weights: Weights,
        excluded: Sequence[str],
        limit: int,
        **parameters: Any,
    ) -> Records:
        if not weights:
            return []
        # Exclusions cost less among the few best: Ladybug would search their list for every row.
        barred = set(excluded)
        most = self._count_needed(limit + len(barred))
        parameters |= {"seeds": _to_seeds(weights), "most": most}
        rows = self.session.many_rows(self._read_query(name), columns, **parameters)
        return [row for row in rows if row[0] not in barred and row[0] in self.allowed][:limit]

    def _count_needed(self, rows: int) -> int:
        """How many rows to ask for, so that this many pass the filter if they can."""
        return rows + len(self.allowed.without) if self.allowed.only is None else _ALL_ROWS

    def _keep_best(self, sums: Records, excluded: Sequence[str], limit: int) -> Records:
        """The best rows that may be listed. Each begins with an id, listeners and a score."""
        barred = set(excluded)
        rows = [row for row in sums if row[2] > 0 and row[0] not in barred]
        if not self.allowed.admits_all:
            rows = [row for row in rows if row[0] in self.allowed]
        keys = round_scores([row[2] for row in rows]).tolist()
        order = sorted(range(len(rows)), key=lambda at: (-keys[at], -rows[at][1], rows[at][0]))
        return [rows[at] for at in order[:limit]]


def _round_limit(rows: int) -> int:
    """Ladybug sorts everything unless a limit is written out. Powers of two keep the texts few."""
    return min(1 << rows.bit_length(), _ALL_ROWS)


def _to_seeds(weights: Weights) -> list[dict[str, object]]:
    return [{"id": key, "weight": float(weight)} for key, weight in weights.items()]


def _zip(keys: Sequence[str] | None, values: Sequence[T]) -> dict[str, T]:
    """Ladybug collects no rows into null, and a missing edge still has its default value."""
    return dict(zip(keys, values, strict=True)) if keys else {}
