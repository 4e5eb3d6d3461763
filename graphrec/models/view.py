"""What a model may ask of the graph. The store answers in Cypher; models know no database."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeVar

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(slots=True)
class Reason:
    # People are "friend" or "neighbour" (anyone else: never named to other listeners).
    # The rest are "artist", "song", "tag", "place" and "popular".
    kind: str
    id: str
    name: str
    contribution: float


@dataclass(slots=True)
class Candidate:
    id: str
    name: str
    listeners: int
    score: float
    because: list[Reason] = field(default_factory=list)
    fallback: bool = False


@dataclass(slots=True)
class Reached:
    """An item that a traversal came to, and what each start gave it."""

    id: str
    name: str
    listeners: int
    score: float
    via: dict[str, float]


class GraphView(Protocol):
    """One consistent view of the graph, for one built model at one level.

    Traversals give the best `limit` items outside `excluded`: by score, listeners, then id.
    They see only those of a user's items that count, as `limits` says.
    """

    level: Level

    def load_arrays(self, restore: Callable[[Mapping[str, NDArray]], T]) -> T:
        """`restore(fitted.arrays)`, worked out once for each build and process."""

    def profiles(self, users: Sequence[str]) -> list[Profile]:
        """Their plays and places, without their friends or what they hide."""

    def changed_profiles(self) -> list[Profile]:
        """The same, for everyone whose listens changed since the build."""

    def neighbours(self, user: str, part: str) -> dict[str, float]:
        """The user's stored edges, most similar first."""

    def friends_of(self, users: Sequence[str]) -> dict[str, list[str]]: ...

    def heard_by(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        """Each item scores the summed weights of these users who heard it."""

    def similar_to(
        self, weights: Mapping[str, float], part: str, q: float, excluded: Sequence[str], limit: int
    ) -> list[Reached]:
        """Each item scores the sum of weight · similarity^q over edges from these items."""

    def ids_heard_by(
        self, weights: Mapping[str, float], excluded: Sequence[str], limit: int
    ) -> list[str]:
        """`heard_by` for a model that scores items itself. Sums are compared unrounded."""

    def ids_similar_to(
        self,
        weights: Mapping[str, float],
        parts: Sequence[str],
        excluded: Sequence[str],
        limit: int,
    ) -> list[str]:
        """Likewise `similar_to`, with q = 1, along all of these parts that the build has."""

    def items_of(self, users: Sequence[str]) -> dict[str, list[str]]: ...

    def popular(self, excluded: Sequence[str], limit: int) -> list[Reached]:
        """Each item scores its number of listeners."""

    def names(self, items: Sequence[str]) -> dict[str, str]: ...

    def artists_of(self, songs: Sequence[str]) -> dict[str, str]: ...

    def location_names(self, locations: Sequence[str]) -> dict[str, str]: ...
