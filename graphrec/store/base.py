"""The one interface of both stores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from graphrec.errors import StoreError
from graphrec.store.inbox.database import Inbox
from graphrec.store.overlay import NO_OVERLAY, Overlay
from graphrec.store.schema import EdgeTable, NodeTable
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl

    from graphrec.store.change import Change

T = TypeVar("T")

WAITING = "Another graphrec is writing to this graph. Waiting for it to finish."


class DamagedGraphError(StoreError):
    """The graph is not as it was written."""

    advice = (
        "Put back a copy of the file, or move it aside and run `graphrec load` on your last backup "
        "or your source files."
    )

    def __init__(self, where: object, *problems: str) -> None:
        super().__init__(where, *problems)
        self.where, self.problems = where, list(problems)

    def __str__(self) -> str:
        return f"{self.where} is damaged. {self.problems[0]} {self.advice}"


class Session(ABC):
    """One revision of the graph."""

    state: State
    dialect: Literal["ladybug", "neo4j"]  # whose Cypher it speaks
    damage_error = DamagedGraphError  # with the advice that suits its store
    # The write that was cut short, if one was. Only Neo4j can be left that way.
    unfinished: str | None = None
    overlay = NO_OVERLAY

    def with_overlay(self, overlay: Overlay) -> Self:
        """The same connection and revision, for lists that lay something over it."""
        session = copy(self)
        session.overlay = overlay
        return session

    def recalling(self) -> Self:
        """The same, but where nobody can edit a revision, `rows` may give what it gave before.

        Such rows are shared, and must not be changed.
        """
        return self

    @abstractmethod
    def rows(self, text: str, /, **parameters: Any) -> Sequence[Sequence[Any]]:
        """Run one of our own queries, and return its rows. Threads may call it, and take turns."""

    def many_rows(self, text: str, columns: str, /, **parameters: Any) -> Sequence[Sequence[Any]]:
        """`rows` for a list's queries that give dozens or more. `columns` are their names."""
        return self.rows(text, **parameters)

    @abstractmethod
    def nodes(self, table: NodeTable) -> pl.DataFrame:
        """All of a table's nodes."""

    @abstractmethod
    def edges(self, table: EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        """All of a table's edges, or those that leave the nodes with the ids `sources`."""

    def coded_edges(self, table: EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        """As `edges`, with both ends as `Id`."""
        from graphrec.data.tables import Id  # needs Polars

        return self.edges(table, sources).cast({"source": Id, "target": Id})

    @abstractmethod
    def similar(self, table: EdgeTable, build: int) -> pl.DataFrame:
        """One build's SIMILAR edges in no order, with at least source, target, score and rank."""

    @abstractmethod
    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A user's own read-only query, with nodes, edges and paths as plain values."""

    def value(self, text: str, /, **parameters: Any) -> Any:
        """Run a query that returns a single value."""
        return self.rows(text, **parameters)[0][0]


class Writer(ABC):
    """Holds the lock among writers, for one commit."""

    session: Session  # the graph as it is before the commit

    def prepare(self) -> None:  # noqa: B027 (a store may have nothing to do)
        """Begin, on another thread, the work that a commit will need whatever it holds."""

    @abstractmethod
    def commit(self, change: Change) -> None:
        """Write the change, whole or not at all. A dropped node takes its SIMILAR edges along."""


class Reader(ABC):
    """Where sessions come from."""

    @abstractmethod
    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        """Run `job` on one consistent revision. It may be run again, so it changes nothing."""

    def state(self) -> State:
        """The revision, and the builds in service."""
        return self.read(lambda session: session.state)


class Store(Reader):
    """A graph in one of the two databases. Threads may share it."""

    name: str  # its path or URI
    inbox: Inbox

    @abstractmethod
    def query(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Run a user's own query, which may only read the graph, and return its rows."""

    @abstractmethod
    def verify(self) -> None:
        """Read the whole graph afresh. Raises `DamagedGraphError` with what is wrong with it."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether a graph has been written here."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Writer]:
        """Take the lock among writers, waiting for whoever has it."""

    @abstractmethod
    def close(self) -> None:
        """Let go of files and connections. The next use opens them again."""
