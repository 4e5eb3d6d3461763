"""Reading the embedded store: one Ladybug file, which is never changed, only replaced."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from graphrec.errors import NoGraphError, SettingError, StoreError
from graphrec.store.base import Session, Store, Writer
from graphrec.store.queries import query
from graphrec.store.schema import MARKER, Edges, Nodes
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


def open_database(path: Path, size: int, *, read_only: bool) -> Any:
    """`size` is about how many bytes the file has or will have."""
    # Address space, not memory: pages are used as needed. The default is 8 TB for each open file.
    pool = max(1 << 30, (8 if read_only else 2) * size)
    try:
        import ladybug

        return ladybug.Database(
            path,
            read_only=read_only,
            buffer_pool_size=pool,
            max_db_size=1 << (8 * pool).bit_length(),
            backend="pybind",
        )
    except (ImportError, RuntimeError) as error:
        if isinstance(error, ImportError) or "_lbug" in str(error):
            raise StoreError(
                f"The embedded store cannot start ({error}). It needs OpenSSL 3: install that "
                "(`brew install openssl@3`, `winget install OpenSSL`), or use Neo4j with --db."
            ) from error
        raise StoreError(f"{path} cannot be opened as a graph: {error}") from error


class Snapshot:
    """One file, open read-only. It stays readable after a writer has swapped in the next."""

    def __init__(self, path: Path) -> None:
        self._database = open_database(path, path.stat().st_size, read_only=True)
        self._idle: list[Any] = []
        self.state = State()
        with self.session() as session:
            tables = {name for (name,) in session.rows(query("ladybug/tables"))}
            marker = session.rows(query("read/marker")) if MARKER.name in tables else None
        if not marker:
            raise StoreError(f"{path} is someone else's database: graphrec did not make it.")
        self.state = State.from_marker(*marker[0][:2])

    @contextmanager
    def session(self) -> Iterator[EmbeddedSession]:
        import ladybug

        try:
            connection = self._idle.pop()
        except IndexError:
            connection = ladybug.Connection(self._database, num_threads=1)
        try:
            yield EmbeddedSession(connection, self.state)
        finally:
            self._idle.append(connection)  # with its prepared statements

    def close(self) -> None:
        self._database.close()


class EmbeddedSession(Session):
    def __init__(self, connection: Any, state: State) -> None:
        self._connection, self.state = connection, state

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        with self._result(text, parameters) as result:
            return result.get_all()

    def nodes(self, table: Nodes) -> pl.DataFrame:
        columns = ", ".join(f"n.{column}" for column in table.columns)
        text = query("read/nodes", Label=table.name, key=table.key, columns=columns)
        return self._frame(table, text)

    def edges(self, table: Edges, sources: Sequence[str] | None = None) -> pl.DataFrame:
        if sources is None:
            return self._frame(table, _edge_query("edges", table))
        text = _edge_query("edges_from", table)
        return self._frame(table, text, sources=list(sources) or [""]).drop_nulls("target")

    def similar(self, table: Edges, build: int) -> pl.DataFrame:
        return self._frame(table, _edge_query("similar", table), build=build)

    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        used = {key: parameters[key] for key in re.findall(r"\$(\w+)", text) if key in parameters}
        try:
            # A prepared statement is one statement: nothing can follow it after a semicolon.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                statement = self._connection.prepare(text, used)
            if not statement.is_success():
                raise RuntimeError(statement.get_error_message())
            with self._connection.execute(statement, used) as result:
                return [_plain(row) for row in result.rows_as_dict()]
        except RuntimeError as error:
            raise SettingError(f"The query failed: {error}") from None

    def _frame(self, table: Nodes | Edges, text: str, /, **parameters: Any) -> pl.DataFrame:
        import polars as pl

        from graphrec.store.change import frame

        with self._result(text, parameters) as result:
            return frame(table, pl.DataFrame(result.get_as_arrow(chunk_size=100_000)))

    def _result(self, text: str, parameters: dict[str, Any]) -> Any:
        try:
            return self._connection.execute(text, parameters)
        except RuntimeError as error:
            raise StoreError(f"The embedded store failed: {error}") from error


def _edge_query(name: str, table: Edges) -> str:
    properties = (f"r.{column}" for column in table.properties)
    return query(
        f"ladybug/{name}",
        TYPE=table.name,
        From=table.source.name,
        To=table.target.name,
        columns=", ".join(["a.id", f"b.{table.target.key}", *properties]),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # how a sum of integers arrives
        return int(value) if value == int(value) else float(value)
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if not isinstance(value, dict):
        return value
    if "_NODES" in value:
        # Where an OPTIONAL MATCH finds no path, Ladybug gives one with blank edges.
        if any(edge["_LABEL"] is None for edge in value["_RELS"]):
            return None
        return {"nodes": _plain(value["_NODES"]), "edges": _plain(value["_RELS"])}
    if "_LABEL" in value:
        known = {key: part for key, part in value.items() if key[0] != "_" and part is not None}
        return {"label": value["_LABEL"], **known}
    return {key: _plain(part) for key, part in value.items()}


class EmbeddedStore(Store):
    FILE_NAME = "graph.lbug"

    def __init__(self, path: Path) -> None:
        path = path.expanduser().resolve()
        self.path = path / self.FILE_NAME if path.is_dir() else path
        self.name = str(self.path)
        self._open: tuple[tuple[int, ...], Snapshot] | None = None
        self._lock = Lock()

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        snapshot = self.snapshot()
        if snapshot is None:
            raise NoGraphError(self.path)
        with snapshot.session() as session:
            return job(session)

    def snapshot(self) -> Snapshot | None:
        """The file as it is now. An older one closes when its last reader lets go of it."""
        with self._lock:
            while identity := self._identity():
                if self._open and self._open[0] == identity:
                    return self._open[1]
                self._open = identity, Snapshot(self.path)
            return None

    def exists(self) -> bool:
        return self.snapshot() is not None

    def writing(self) -> AbstractContextManager[Writer]:
        from graphrec.store.embedded_writer import writing

        return writing(self)

    def close(self) -> None:
        with self._lock:
            self._open = None

    def _identity(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self.path)  # noqa: PTH116 (asked on every request)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"{self.path} cannot be read: {error.strerror}.") from error
        return (status.st_ino, status.st_mtime_ns, status.st_size) if status.st_size else None
