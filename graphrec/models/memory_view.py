"""The graph as matrices in memory, for batches of lists and for evaluation."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.categorical import ColumnVocabulary
from graphrec.data.dataset import Dataset
from graphrec.data.matrices import matrix
from graphrec.data.profile import Profile
from graphrec.data.tables import MARKS
from graphrec.data.vocabulary import Level, Vocabulary
from graphrec.geo import locating
from graphrec.models.fitted import Arrays, Entries, Fitted, key_by_id, take_ids, take_row, take_rows
from graphrec.models.fitting import visible_data
from graphrec.models.people import People, find_people
from graphrec.models.query import Query
from graphrec.models.reaching import Followed, Ranking
from graphrec.models.trends import find_latest
from graphrec.models.view import GraphView, KnownNames, Marks, Reached, Weights
from graphrec.models.visibility import Visibility

T = TypeVar("T")

_NO_MARKS = Marks()


class MemoryView(GraphView):
    """A view of a dataset and a fit, which number their users and items alike.

    `changed` are the users whose listens changed after the fit. `skips` has the columns `user`,
    `artist` and `skips`.
    """

    def __init__(
        self,
        data: Dataset,
        fitted: Fitted,
        visibility: Visibility,
        changed: Collection[str] = (),
        skips: pl.DataFrame | None = None,
    ) -> None:
        self.data, self.level, self.visibility = data, data.level, visibility
        self.user_parts, self.item_parts = fitted.user_edges, fitted.item_edges
        self._fitted, self._changed = fitted, set(changed)
        self._skips = skips

    def load_arrays(self, read: Callable[[Arrays], T]) -> T:
        if read not in self._fitted.loaded:
            self._fitted.loaded[read] = read(self._fitted.arrays)
        return self._fitted.loaded[read]

    def changed_users(self) -> list[str]:
        return sorted(self._changed)

    @property
    def matrices(self) -> tuple[Dataset, Fitted] | None:
        return self.data, self._fitted

    def find_latest_time(self) -> int:
        return find_latest(self.data) if self._changed and self.visibility.time else 0

    def first_listens(self, users: Sequence[str], since: int) -> dict[str, dict[str, int]]:
        data, found = self.data, {}
        if self.visibility.time and data.play_times is not None:
            for user in filter(data.users.row.__contains__, users):
                span = slice(*data.plays.indptr[data.users.row[user] :][:2])
                items, times = data.plays.indices[span], data.play_times.first[span]
                found[user] = key_by_id(data.items, items[times >= since], times[times >= since])
        return found

    def friends_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        return self._columns_of(users, self.data.friends, self.data.users)

    def items_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        return self._columns_of(users, self.data.plays, self.data.items)

    def ids_heard_by(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        followed = _follow(weights, self.data.users, [self.data.heard])
        return self._ranking.best_ids(followed, excluded, limit)

    def ids_similar_to(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        followed = _follow(weights, self.data.items, self._fitted.item_edges.values())
        return self._ranking.best_ids(followed, excluded, limit)

    def most_heard(self, excluded: Sequence[str], limit: int) -> dict[str, int]:
        rows = self.data.most_heard(self._find_excluded_rows(excluded), limit)
        return key_by_id(self.data.items, rows, self.data.listeners[rows])

    def describe(self, items: Collection[str]) -> dict[str, tuple[str, int]]:
        known = self._described
        return {item: known[item] for item in items if item in known}

    def artists_of(self, songs: Sequence[str]) -> dict[str, tuple[str, str]]:
        credits = self.data.credits if songs else {}
        return {song: credits[song] for song in songs if song in credits}

    def marks(self, user: str) -> Marks:
        return self._marks.get(user, _NO_MARKS)

    def location_names(self, locations: Collection[str]) -> dict[str, str]:
        return {key: locating.describe_location(key)[1] for key in locations}

    def _heard_names(self, user: str) -> KnownNames:
        if (row := self.data.users.row.get(user)) is None:
            return KnownNames()
        played, songs = (names[take_row(heard, row)[0]].tolist() for names, heard in self._heard)
        return KnownNames(played, songs=songs)

    def _profile(self, user: str) -> Profile | None:
        data = self.data
        if (row := data.users.row.get(user)) is None:
            return None
        columns, counts = take_row(data.plays, row)
        plays = key_by_id(data.items, columns, counts.astype(np.int64))
        excluded = take_row(data.excluded, row)[0]
        hidden = take_ids(data.items, excluded) if len(excluded) > len(columns) else []
        hidden = [key for key in hidden if key not in plays]
        marks = self.marks(user)
        mixture, regions = None, {}
        if self.visibility.coordinates or self.visibility.regions:
            people = self._people
            regions = people.regions_of(row)
            if np.isfinite(people.mixtures[row]).any():
                mixture = people.mixtures[row].tolist()
        friends = take_ids(data.users, take_row(data.friends, row)[0])
        built, loved = user not in self._changed, self._find_loved(marks) or ()
        return Profile(user, plays, friends, hidden, mixture, regions, built, loved)

    def _profiles(self, users: Sequence[str]) -> list[Profile]:
        return [
            Profile(found.id, found.plays, mixture=found.mixture, regions=found.regions)
            for found in filter(None, map(self._profile, users))
        ]

    def _songs_by(self, artists: Sequence[str]) -> dict[str, dict[str, int]]:
        songs = self.data.listening.songs.filter(pl.col("artist").is_in(artists))
        listeners = self.describe(songs["id"].to_list())
        found: dict[str, dict[str, int]] = {}
        for song, artist in songs.select("id", "artist").iter_rows():
            found.setdefault(artist, {})[song] = listeners[song][1]
        return found

    def _edges_of(self, node: str, part: str, between_users: bool) -> dict[str, float]:
        ids = self.data.users if between_users else self.data.items
        edges = (self._fitted.user_edges if between_users else self._fitted.item_edges)[part]
        return key_by_id(ids, *take_row(edges, ids.row[node])) if node in ids else {}

    def _heard_by(self, weights: Weights, query: Query) -> list[Reached]:
        return self._ranking.reach(_follow(weights, self.data.users, [self.data.heard]), query)

    def _similar_to(self, weights: Weights, query: Query, q: float, part: str) -> list[Reached]:
        edges = [self._fitted.item_edges[part]]
        return self._ranking.reach(_follow(weights, self.data.items, edges, q), query)

    @property
    def _ranking(self) -> Ranking:
        return Ranking(self.data.items, self.data.listeners, self.allowed)

    def _find_excluded_rows(self, excluded: Sequence[str]) -> NDArray:
        rows = self.data.items.rows(excluded)
        if not self.allowed.admits_all:
            rows = np.append(rows, np.flatnonzero(~self.allowed.mask(self.data.items)))
        return rows[rows >= 0]

    def _columns_of(
        self, users: Sequence[str], edges: csr_array, columns: Vocabulary
    ) -> dict[str, list[str]]:
        rows = self.data.users.row
        return {
            key: take_ids(columns, take_row(edges, rows[key])[0]) for key in users if key in rows
        }

    @cached_property
    def _people(self) -> People:
        # As in the store, a mixture is fitted to exact positions and made coarse afterwards.
        exact = self.visibility.coordinates
        return find_people(self.data if exact else visible_data(self.data, self.visibility))

    @cached_property
    def _described(self) -> dict[str, tuple[str, int]]:
        ids, names = self._label(self.level)
        listeners = np.append(self.data.listeners, 0)[self.data.items.encode(ids)].tolist()
        return dict(zip(ids.to_list(), zip(names.to_list(), listeners, strict=True), strict=True))

    @cached_property
    def _heard(self) -> list[tuple[NDArray, csr_array]]:
        """Artists and then songs, each as `KnownNames` has them, and which of them a user plays."""
        tables = self.data.listening
        songs = tables.songs if self.level == "song" else tables.songs.clear()
        songs = songs.join(self._label("artist"), on="artist")
        titles = songs.select("name", pl.col("title").fill_null("")).iter_rows()
        return [
            self._index(tables.artist_plays, tables.artists, tables.artists["name"].fill_null("")),
            self._index(tables.song_plays, songs, ((by, (title,)) for by, title in titles)),
        ]

    def _index(
        self, plays: pl.DataFrame, items: pl.DataFrame, values: Iterable[object]
    ) -> tuple[NDArray, csr_array]:
        """One value for each of `items`, and users × items. Both are in the order of their ids."""
        ids = ColumnVocabulary.of(items["id"])
        ordered = np.fromiter(values, object, len(ids))[np.argsort(ids.encode(items["id"]))]
        return ordered, matrix(plays[:, :2] if len(ids) else plays[:0, :2], self.data.users, ids)

    @cached_property
    def _marks(self) -> dict[str, Marks]:
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for table, level in MARKS.items():
            if (rows := getattr(self.data.listening, table)).height:
                for user, key, name in rows.join(self._label(level), on=level).iter_rows():
                    found[user].setdefault(table, {})[key] = name
        if self._skips is not None:
            rows = self._skips.join(self._label("artist"), on="artist")
            for user, name, skips in rows.select("user", "name", "skips").iter_rows():
                found[user].setdefault("skips", []).append((name, skips))
        return {user: Marks(**tables) for user, tables in found.items()}

    def _label(self, level: Level) -> pl.DataFrame:
        """Each id with its `name`, or else with itself."""
        name = pl.coalesce("name" if level == "artist" else "title", pl.col("id").cast(str))
        return getattr(self.data.listening, f"{level}s").select(
            pl.col("id").alias(level), name=name
        )


def _follow(
    weights: Weights, ids: Vocabulary, matrices: Collection[csr_array], q: float = 1.0
) -> Followed:
    """The known ids among `weights`, and the edges from them, each valued weight · edge^q."""
    starts = [key for key in weights if key in ids]
    rows = ids.rows(starts)
    taken = (take_rows(each, rows) for each in matrices)
    edges = Entries(*map(np.concatenate, zip(*taken, strict=True)))
    return Followed(starts, edges).weigh(weights, q)
