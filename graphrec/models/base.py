"""The one shape of every model: fit it, rank on matrices, serve from the graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from graphrec.errors import SettingError
from graphrec.models.query import Query

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset
    from graphrec.data.profile import Profile
    from graphrec.models.view import Candidate, GraphView


class Settings(BaseModel):
    """The keys of a spec. Those in `query_keys` change no edge or array, so they need no build."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    query_keys: ClassVar[frozenset[str]] = frozenset({"per_artist"})

    per_artist: int = Field(0, ge=0, description="songs by one artist in ten places; 0 is any")

    def for_build(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.query_keys))


@dataclass
class Fitted:
    """Edges become SIMILAR edges, each set under the name of its part. Nothing is pickled."""

    user_edges: dict[str, csr_array] = field(default_factory=dict)  # users × users
    item_edges: dict[str, csr_array] = field(default_factory=dict)  # known item × candidate
    arrays: dict[str, NDArray] = field(default_factory=dict)


class Ranked(NamedTuple):
    """users × n, best first. A short row ends in item -1."""

    items: NDArray
    scores: NDArray


S = TypeVar("S", bound=Settings)


class Model(ABC, Generic[S]):
    """`rank` and `serve` give the same lists, unfilled, of unknown items that score above 0."""

    settings_type: type[S]
    takes_beta: ClassVar[bool] = False

    def __init__(self, name: str, settings: S) -> None:
        self.name = name
        self.settings = settings

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a Dask worker by name: a product's settings class is made at run time."""
        from graphrec.models import create

        return create, (self.name, self.settings.model_dump(exclude_unset=True))

    @classmethod
    def settings_for(cls, name: str) -> type[S]:
        return cls.settings_type

    @property
    def spec(self) -> str:
        given = self.settings.model_dump(exclude_unset=True)
        pairs = ",".join(f"{key}={str(value).lower()}" for key, value in given.items())
        return f"{self.name}:{pairs}" if pairs else self.name

    def check(self, query: Query) -> None:
        """Raise `SettingError` if this model cannot honour the query."""
        if query.beta and not self.takes_beta:
            raise SettingError(
                f"Model {self.name} has no place for friends, so β must be 0. "
                "Use auto or a user-based model."
            )

    def search_space(self) -> dict[str, Sequence[object]]:
        """The values that `tune` tries for each setting."""
        return {}

    @abstractmethod
    def fit(self, data: Dataset) -> Fitted:
        """What `rank` needs."""

    def build(self, data: Dataset) -> Fitted:
        """What `serve` needs, where that is more than `rank` does."""
        return self.fit(data)

    @abstractmethod
    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        """Lists for a block of a few hundred users. Several threads may call it at once."""

    def rank_each(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], beta: float
    ) -> list[Ranked]:
        """One list a size. For most models the shorter are prefixes of the longest."""
        items, scores = self.rank(data, fitted, rows, max(sizes), beta)
        return [Ranked(items[:, :n], scores[:, :n]) for n in sizes]

    @abstractmethod
    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        """One list, best first, with reasons."""
