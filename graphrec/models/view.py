"""What a model may ask of the graph. `CypherView` answers for one list, `MemoryView` for many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level, Vocabulary
from graphrec.errors import SettingError
from graphrec.models.fitted import ITEM_EDGES, USER_EDGES, Arrays, Fitted
from graphrec.models.item_filter import ANY_ITEM, ItemFilter
from graphrec.models.query import Query
from graphrec.models.visibility import Visibility
from graphrec.results import Reason
from graphrec.similarity.ties import round_scores

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

T = TypeVar("T")
Weights = Mapping[str, float]

_SONGS_FOR_AN_ARTIST = 5


@dataclass(slots=True)
class Candidate:
    """An item that a model offers. The pipeline looks up `listeners`, if the model gives none."""

    id: str
    score: float
    because: list[Reason] = field(default_factory=list)
    listeners: int | None = None
    fallback: bool = False


class Reached(NamedTuple):
    """An item that a traversal found. `shares` splits its score by the user or item of origin."""

    id: str
    listeners: int
    score: float
    shares: Weights


class KnownNames(NamedTuple):
    """The names of one user's artists and, at the song level, songs. A missing name is empty."""

    played: Sequence[str] = ()
    hidden: Sequence[str] = ()
    skipped: Sequence[tuple[str, int]] = ()  # with how often
    songs: Sequence[tuple[str, Sequence[str]]] = ()  # each artist with their titles


class Marks(NamedTuple):
    """What one user hides, loves and skips. The first four give a name for each id."""

    hides: Mapping[str, str] = {}
    song_hides: Mapping[str, str] = {}
    loves: Mapping[str, str] = {}
    song_loves: Mapping[str, str] = {}
    skips: Sequence[tuple[str, int]] = ()  # an artist's name, and how often


class GraphView(ABC):
    """One consistent state of the graph, with one fitted model, at one level.

    A traversal gives the best `query.n` items that the user neither knows nor hides: by score, then
    listeners, then id. It reads a user's items up to the cap in `data/limits.py`.
    """

    level: Level
    visibility: Visibility
    user_parts: Collection[str]  # the names of the fitted edges between users
    item_parts: Collection[str]
    allowed: ItemFilter = ANY_ITEM  # traversals, `top_items` and `most_heard` give no others

    def limit_to(self, allowed: ItemFilter) -> Self:
        """This view with another filter."""
        if allowed is self.allowed:
            return self
        view = copy(self)
        view.allowed = allowed
        return view

    def heard_by(self, weights: Weights, query: Query) -> list[Candidate]:
        """Each item scores the summed weights of those of these users who heard it."""
        friends = set(query.profile.friends)

        def to_reason(user: str, share: float) -> Reason:
            return Reason("friend" if user in friends else "neighbour", user, user, share)

        return _to_candidates(self._heard_by(weights, query) if weights else (), to_reason)

    def similar_to(
        self, weights: Weights, query: Query, q: float = 1.0, part: str = ITEM_EDGES
    ) -> list[Candidate]:
        """Each item scores the sum of weight · edge^q over the edges to it from these items."""
        self._require(part, self.item_parts)
        reached = self._similar_to(weights, query, q, part) if weights else ()
        return _to_candidates(reached, lambda known, share: Reason(self.level, known, "", share))

    def top_items(self, scores: NDArray, query: Query) -> list[Candidate]:
        """The best items by one score for each of `items`.

        Minus infinity leaves an item out. So does 0, as "no evidence", if no score is negative.
        """
        if np.shape(scores) != (len(self.items),):
            raise SettingError(
                f"top_items takes one score for each of {len(self.items):,} items, not an array "
                f"of shape {np.shape(scores)}."
            )
        scores = np.asarray(scores, float)
        if np.isnan(lowest := scores[scores != -np.inf].min(initial=0)):
            raise SettingError("top_items was given a score that is not a number.")
        listeners, excluded = self.arrays["listeners"], self.items.rows(query.profile.excluded)
        floor = -np.inf if lowest < 0 else 0
        if not self.allowed.admits_all:
            scores = np.where(self.allowed.mask(self.items), scores, -np.inf)
        best = best_rows(scores, excluded[excluded >= 0], listeners, query.n, floor)
        return [
            Candidate(self.items.ids[row], float(scores[row]), listeners=int(listeners[row]))
            for row in best.tolist()
        ]

    @property
    def arrays(self) -> Arrays:
        """The fitted arrays, by name. All queries share them, so they are read-only."""
        return self.load_arrays(_freeze)

    @property
    def items(self) -> Vocabulary:
        """The items as the fitted arrays number them. The graph may have gained more since."""
        return self.load_arrays(_read_items)

    @property
    def users(self) -> Vocabulary:
        """The users as the fitted arrays number them."""
        return self.load_arrays(_read_users)

    def profile(self, user: str) -> Profile | None:
        """All that the model may know of a stored user, or None if there is no such user."""
        profile = self._profile(user)
        return profile and self.visibility.limit_profile(profile)

    def profiles(self, users: Sequence[str]) -> list[Profile]:
        """These users' plays and places, without their friends or what they hide."""
        return list(map(self.visibility.limit_profile, self._profiles(users))) if users else []

    def neighbours(self, user: str, part: str = USER_EDGES) -> dict[str, float]:
        """Where a user's fitted edges lead, with their scores."""
        self._require(part, self.user_parts)
        return self._edges_of(user, part, between_users=True)

    def nearest_items(self, item: str, part: str = ITEM_EDGES) -> dict[str, float]:
        """Where an item's fitted edges lead, with their scores."""
        self._require(part, self.item_parts)
        return self._edges_of(item, part, between_users=False)

    @property
    def matrices(self) -> "tuple[Dataset, Fitted] | None":
        """The data and the fit, if the view holds them in memory."""
        return None

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, which a later list of the same revision, build and filter may get again."""
        return make()

    def select_visible(self, listeners: Mapping[str, int]) -> Collection[str]:
        """Which of these items, each with its number of listeners, the list's reader may see."""
        return listeners

    def known_names(self, user: str) -> KnownNames:
        """What a stored user plays, hides and skips, with no cap. A love counts as a play."""
        heard, marks = self._heard_names(user), self.marks(user)
        if not any(marks):
            return heard
        titles = {**marks.song_hides, **marks.song_loves}
        credits = {song: name for song, (_, name) in self.artists_of([*titles]).items()}
        loved = [*marks.loves.values(), *(credits.get(song, "") for song in marks.song_loves)]
        songs = [*heard.songs, *((artist, [titles[song]]) for song, artist in credits.items())]
        return KnownNames([*heard.played, *loved], [*marks.hides.values()], marks.skips, songs)

    def best_songs_by(self, artists: Sequence[str]) -> list[str]:
        """The songs that stand for these artists in a profile: the most heard of each."""
        return [
            song
            for _, songs in sorted(self._songs_by(artists).items() if artists else ())
            for song in sorted(songs, key=lambda song: (-songs[song], song))[:_SONGS_FOR_AN_ARTIST]
        ]

    @abstractmethod
    def load_arrays(self, read: Callable[[Arrays], T]) -> T:
        """`read(fitted.arrays)`, worked out once for each fit and process."""

    @abstractmethod
    def changed_users(self) -> list[str]:
        """Everyone whose listens changed since the fit."""

    @abstractmethod
    def find_latest_time(self) -> int:
        """The time of the latest listen of `changed_users`, or 0."""

    @abstractmethod
    def first_listens(self, users: Sequence[str], since: int) -> dict[str, dict[str, int]]:
        """The items that each user first played since a Unix time, and when."""

    @abstractmethod
    def friends_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        """Each user's friends, in order of their ids."""

    @abstractmethod
    def items_of(self, users: Sequence[str]) -> dict[str, list[str]]:
        """What each user has heard."""

    @abstractmethod
    def ids_heard_by(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        """Only the ids that `heard_by` would give. The weights must be whole numbers."""

    @abstractmethod
    def ids_similar_to(self, weights: Weights, excluded: Sequence[str], limit: int) -> list[str]:
        """Only the ids that `similar_to` would give, along every set of fitted edges at once."""

    @abstractmethod
    def most_heard(self, excluded: Sequence[str], limit: int) -> dict[str, int]:
        """The items with most listeners, and how many each has."""

    @abstractmethod
    def describe(self, items: Collection[str]) -> dict[str, tuple[str, int]]:
        """The name and the listeners of each of these items that exists."""

    @abstractmethod
    def artists_of(self, songs: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The id and the name of each song's artist, where it has one."""

    @abstractmethod
    def marks(self, user: str) -> Marks:
        """What a stored user hides, loves and skips."""

    @abstractmethod
    def location_names(self, locations: Collection[str]) -> dict[str, str]:
        """The name of each region."""

    @abstractmethod
    def _profile(self, user: str) -> Profile | None: ...

    @abstractmethod
    def _profiles(self, users: Sequence[str]) -> list[Profile]: ...

    @abstractmethod
    def _heard_names(self, user: str) -> KnownNames: ...

    @abstractmethod
    def _songs_by(self, artists: Sequence[str]) -> dict[str, dict[str, int]]: ...

    @abstractmethod
    def _edges_of(self, node: str, part: str, between_users: bool) -> dict[str, float]: ...

    @abstractmethod
    def _heard_by(self, weights: Weights, query: Query) -> list[Reached]: ...

    @abstractmethod
    def _similar_to(self, weights: Weights, query: Query, q: float, part: str) -> list[Reached]: ...

    def _find_loved(self, marks: Marks) -> list[str]:
        """At this level: a loved song stands for its artist, and an artist for their best songs."""
        if not (marks.loves or marks.song_loves):
            return []
        if self.level == "song":
            return sorted({*marks.song_loves, *self.best_songs_by([*marks.loves])})
        credits = self.artists_of([*marks.song_loves]).values()
        return sorted({*marks.loves, *(artist for artist, _ in credits)})

    def _require(self, part: str, parts: Collection[str]) -> None:
        if part not in parts:
            raise SettingError(f"The model follows edges named {part!r}, which its fit lacks.")


def best_rows(
    scores: NDArray, excluded: NDArray, listeners: NDArray, limit: int, floor: float = 0
) -> NDArray:
    """The best rows above `floor`, by rounded score, then listeners, then row.

    Rows past the end of `listeners` count as its last.
    """
    eligible = scores > floor
    eligible[excluded[excluded < len(scores)]] = False
    rows = np.flatnonzero(eligible)
    keys = round_scores(scores[rows])
    if len(rows) > limit:
        kept = keys >= np.partition(keys, -limit)[-limit]
        rows, keys = rows[kept], keys[kept]
    return rows[np.lexsort((-listeners.take(rows, mode="clip"), -keys))[:limit]]


def _to_candidates(
    reached: Sequence[Reached], to_reason: Callable[[str, float], Reason]
) -> list[Candidate]:
    return [
        Candidate(item, score, list(map(to_reason, shares, shares.values())), listeners)
        for item, listeners, score, shares in reached
    ]


def _freeze(arrays: Arrays) -> Arrays:
    return {name: np.broadcast_to(array, array.shape) for name, array in arrays.items()}


def _read_ids(arrays: Arrays, name: str) -> Vocabulary:
    if name not in arrays:
        raise SettingError(f"The model asks for `view.{name}`, but its fit gave no arrays.")
    return Vocabulary.from_array(arrays[name])


# `load_arrays` caches by the function's identity, so these must be made only once.
_read_items, _read_users = (partial(_read_ids, name=name) for name in ("items", "users"))
