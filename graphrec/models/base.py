"""The base class of every model: fit it on a dataset, and score one query over a view."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from numbers import Real
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
)

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.data.profile import Profile
from graphrec.errors import SettingError
from graphrec.models.fitted import ITEM_EDGES, USER_EDGES, Arrays, Fitted
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.models.visibility import Visibility
from graphrec.results import REASON_KINDS, Reason
from graphrec.similarity.ties import round_scores

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

SIGNALS = frozenset({"friends", "regions", "coordinates", "tags", "time"})

Neighbours = Annotated[int, Field(ge=1)] | Literal["all"]
Alpha = Annotated[float, Field(ge=0, le=1)]
Power = Annotated[float, Field(ge=0, le=20)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(BaseModel):
    """The keys of a spec. Those in `query_keys` change no edge or array, so they need no build."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    query_keys: ClassVar[frozenset[str]] = frozenset({"per_artist"})

    per_artist: int = Field(0, ge=0, description="songs by one artist in ten places; 0 is any")

    def for_build(self) -> dict[str, Any]:
        """The settings that a fit depends on, as JSON values."""
        return self.model_dump(mode="json", exclude=set(self.query_keys))


class Ranked(NamedTuple):
    """Top-n lists as users × n arrays, best first. Short lists are padded with item -1."""

    items: NDArray
    scores: NDArray
    is_fallback: NDArray | None = None  # for each user, whether their list is only a fill

    def cut(self, sizes: Sequence[int]) -> list[Ranked]:
        """The first columns, for each length of list."""
        return [Ranked(self.items[:, :n], self.scores[:, :n], self.is_fallback) for n in sizes]


def rank_by_sums(
    weights: csr_array, edges: csr_array, data: Dataset, rows: NDArray, sizes: Sequence[int]
) -> list[Ranked]:
    """The lists of the users at `rows`, by the scores `weights @ edges`."""
    best = similarity.top_sums(weights, edges, data.excluded[rows], data.tie_rank, max(sizes))
    return Ranked(*best).cut(sizes)


class Offers(ABC):
    """A model's answers to several queries, with reasons only for what is listed in the end."""

    @abstractmethod
    def best(self, at: int, n: int) -> list[Candidate]:
        """The best `n` for one of the queries, in order. They may lack their reasons."""

    @abstractmethod
    def explain(self, listed: Sequence[Sequence[Candidate]]) -> None:
        """For each query's items that have none, add sorted reasons that sum to their scores."""


S = TypeVar("S", bound=Settings)


class Model(ABC, Generic[S]):
    """A recommender. Subclass it with `fit` and `score`, and make one as `Subclass(**settings)`."""

    name: str = ""  # by default the class's, in lower case
    settings_type: type[S] = Settings  # type: ignore[assignment]
    # Which of `SIGNALS` it uses beside plays. Undeclared places and times are blanked for it.
    reads: Collection[str] = frozenset()
    # Those of `reads` that only `score` uses, so that a change to them outdates no build.
    reads_live: Collection[str] = frozenset()
    needs_build: ClassVar[bool] = True  # False if `score` uses nothing from `fit`
    takes_beta: ClassVar[bool] = False
    can_refresh: ClassVar[bool] = False
    # Only for built-in models, which themselves keep exact positions out of the API's answers.
    # It has no effect on an outside subclass.
    _sees_exact_coordinates: ClassVar[bool] = False
    _version: ClassVar[str] = ""  # of a built-in model: a build of another one is due again

    def __init__(self, name: str = "", /, **settings: Any) -> None:
        if not isinstance(name, str):
            raise SettingError(f"Give {type(self).__name__} its settings by name, not as {name!r}.")
        self.name = name or self.name or type(self).__name__.lower()
        kind = self.settings_for(self.name)
        if not (isinstance(kind, type) and issubclass(kind, Settings)):
            raise SettingError(
                f"The `settings_type` of model {self.name} must be a subclass of "
                "graphrec.models.Settings."
            )
        try:
            self.settings: S = kind(**settings)
        except ValidationError as error:
            raise SettingError(f"Model {self.name}{_explain_fault(error, kind)}.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        # A product's settings class is made at run time, so only its values can be pickled.
        return partial(type(self), self.name, **self.settings.model_dump(exclude_unset=True)), ()

    def __repr__(self) -> str:
        return f"<model {self.spec}>"

    @abstractmethod
    def fit(self, data: Dataset) -> Fitted:
        """The edges and arrays that `score` will find in its view."""

    @abstractmethod
    def score(self, view: GraphView, query: Query) -> Iterable[Candidate]:
        """At least the best `query.n` items for `query.profile`, if there are as many.

        Several threads may call it at once.
        """

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked] | None:
        """Optional: the lists of `score` for some rows of users at once, one `Ranked` a size."""
        return None

    def offer(self, view: GraphView, queries: Sequence[Query], n: int) -> Offers | None:
        """Optional: what `score` gives, about `n` each, for queries that differ in the profile."""
        return None

    def refresh(self, data: Dataset, arrays: Arrays) -> dict[str, NDArray]:
        """Where it `can_refresh`: a fit's arrays brought up to date cheaply. Its edges stay.

        `data` has plays and friendships, and single listens only if some have a time.
        """
        raise NotImplementedError

    def count_cells(self, data: Dataset, rows: NDArray) -> NDArray | None:
        """Optional: how many numbers `score_block` keeps for each user, to size its batches."""
        return None

    def search_space(self) -> dict[str, Sequence[object]]:
        """The values that `tune` tries for each setting."""
        return {}

    def similar_users(self, view: GraphView, profile: Profile) -> dict[str, float]:
        """The users most like one, with their similarities."""
        if USER_EDGES not in view.user_parts:
            raise SettingError(f"Model {self.name} does not compare users. Try -m user.")
        return view.neighbours(profile.id)

    def similar_items(self, view: GraphView, item: str) -> dict[str, float]:
        """The items most like one, with their similarities."""
        if ITEM_EDGES not in view.item_parts:
            raise SettingError(f"Model {self.name} does not compare {view.level}s. Try -m item.")
        return view.nearest_items(item)

    @classmethod
    def settings_for(cls, name: str) -> type[S]:
        """The class of the settings, for a class that goes by several names."""
        return cls.settings_type

    @property
    def spec(self) -> str:
        """The name and the settings that were given, as `-m` takes them."""
        given = self.settings.model_dump(exclude_unset=True)
        pairs = ",".join(
            f"{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in given.items()
        )
        return f"{self.name}:{pairs}" if pairs else self.name

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of graphrec's own."""
        return type(self).__module__.startswith("graphrec.")

    @property
    def visibility(self) -> Visibility:
        """What it is shown of places and times."""
        coordinates = "coordinates" in self.reads
        exact = coordinates and self._sees_exact_coordinates and self.is_built_in
        return Visibility("regions" in self.reads, coordinates, exact, "time" in self.reads)

    @property
    def reads_places(self) -> bool:
        """Whether regions or coordinates bear on its lists."""
        return "regions" in self.reads or "coordinates" in self.reads

    @property
    def needs_shared_items(self) -> bool:
        """Whether it is collaborative: an item with only one listener tells it nothing."""
        return self.is_built_in

    def with_settings(self, **changes: Any) -> Self:
        """The same model with these settings changed."""
        return type(self)(self.name, **self.settings.model_dump(exclude_unset=True) | changes)

    def check(self, query: Query) -> None:
        """Raise `SettingError` if this model cannot honour the query."""
        if query.beta and not self.takes_beta:
            raise SettingError(
                f"Model {self.name} has no place for friends, so β must be 0. "
                "Use auto or a user-based model."
            )

    def best_candidates(self, view: GraphView, query: Query) -> list[Candidate]:
        """What `score` gives, in order, each item once, and without those that are excluded."""
        found = self.score(view, query)
        found = list(found) if isinstance(found, Iterable) else [found]
        for item in found:
            if not self.is_built_in and (rule := _find_broken_rule(item)):
                raise SettingError(
                    f"The `score` of model {self.name} must give {rule}, not {item!r:.200}."
                )
        taken = set(query.profile.excluded)
        best: list[Candidate] = []
        for at in np.argsort(-round_scores([item.score for item in found]), kind="stable").tolist():
            if found[at].id not in taken and len(best) < query.n:
                taken.add(found[at].id)
                best.append(found[at])
        return best


def _explain_fault(error: ValidationError, kind: type[Settings]) -> str:
    """The first wrong setting, as the rest of a sentence that starts with the model's name."""
    fault = error.errors()[0]
    if not fault["loc"]:  # a rule about several settings
        return f": {fault['msg']}"
    key = fault["loc"][0]
    if fault["type"] == "extra_forbidden":
        return f" has no setting {key!r}. It has: {', '.join(kind.model_fields)}"
    if fault["type"] == "missing":
        return f" needs the setting {key!r}"
    field = kind.model_fields.get(str(key))
    meaning = f" ({key}: {field.description})" if field and field.description else ""
    return f", {key}={fault['input']}: {fault['msg']}{meaning}"


def _find_broken_rule(item: object) -> str | None:
    if not isinstance(item, Candidate):
        return "Candidates"
    if not isinstance(item.id, str):
        return "ids as text, such as `view.items.ids[row]`"
    if not (isinstance(item.score, Real) and math.isfinite(item.score)):
        return "finite scores"
    if not isinstance(item.because, list) or not all(
        isinstance(why, Reason)
        and why.kind in REASON_KINDS
        and isinstance(why.id, str)
        and isinstance(why.name, str)
        and isinstance(why.contribution, Real)
        and math.isfinite(why.contribution)
        for why in item.because
    ):
        return (
            "`because` as a list of Reason(kind, id, name, contribution), with text for the id "
            f"and the name, and one of the kinds {', '.join(REASON_KINDS)}"
        )
    return None
