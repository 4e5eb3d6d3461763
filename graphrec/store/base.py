"""The one interface of both stores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from graphrec.errors import StoreError
from graphrec.store.read_only import NEO4J, check_read_only
from graphrec.store.schema import Edges, Nodes
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl

    from graphrec.store.change import Change

T = TypeVar("T")

WAITING = "Another graphrec is writing to this graph. Waiting for it to finish."
# Seconds that a second writer waits before it gives up.
PATIENCE = 3600
WAY_BACK = (
    "Put back a copy of the file, or move it aside and run `graphrec load` on your last backup or "
    "your source files."
)


class DamagedGraphError(StoreError):
    """The graph is not as it was written."""

    def __init__(self, where: object, *problems: str) -> None:
        super().__init__(where, *problems)
        self.where, self.problems = where, list(problems)

    def __str__(self) -> str:
        return f"{self.where} is damaged. {self.problems[0]} {WAY_BACK}"


class Session(ABC):
    """One revision of the graph."""

    state: State
    dialect = "ladybug"  # or "neo4j": whose Cypher it speaks
    # The write that was cut short, if one was. Only Neo4j can be left that way.
    unfinished: str | None = None

    @abstractmethod
    def rows(self, text: str, /, **parameters: Any) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def nodes(self, table: Nodes) -> pl.DataFrame: ...

    @abstractmethod
    def edges(self, table: Edges, sources: Sequence[str] | None = None) -> pl.DataFrame:
        """All of them, or those that leave `sources`."""

    @abstractmethod
    def similar(self, table: Edges, build: int) -> pl.DataFrame:
        """One build's SIMILAR edges in no order, with at least source, target, score and rank."""

    @abstractmethod
    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A user's own read-only query, with nodes, edges and paths as plain values."""

    def value(self, text: str, /, **parameters: Any) -> Any:
        return self.rows(text, **parameters)[0][0]


class Writer(Protocol):
    """Holds the lock among writers, for one commit."""

    @property
    def session(self) -> Session: ...

    def commit(self, change: Change) -> None: ...


class Store(ABC):
    name: str
    way_back = (
        "Run `graphrec load` on your last backup or your source files, into an empty database."
    )

    @abstractmethod
    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        """Run `job` on one consistent revision. It may be run again, so it changes nothing."""

    def state(self) -> State:
        return self.read(lambda session: session.state)

    def query(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Run a user's own query, which may only read the graph."""
        check_read_only(text, NEO4J)
        return self.read(lambda session: session.records(text, parameters))

    def find_problems(self) -> list[str]:
        """Read the whole graph afresh, and say what is wrong with it."""
        from graphrec.store.invariants import find_problems

        try:
            return self.read(find_problems, unfinished_ok=True)
        except (ValueError, TypeError, KeyError):
            return ["The marker node cannot be read."]

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def writing(self) -> AbstractContextManager[Writer]: ...

    @abstractmethod
    def close(self) -> None: ...
