"""Queries on one connection to the embedded store."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from traceback import clear_frames
from typing import TYPE_CHECKING, Any

from graphrec.errors import SettingError, StoreError
from graphrec.store.base import Session
from graphrec.store.queries import query
from graphrec.store.schema import Edges, Nodes
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl


class EngineError(StoreError):
    """Ladybug started, but failed on the file."""


class EmbeddedSession(Session):
    """One connection. `verify` is called before the first table is read whole."""

    def __init__(
        self, connection: Any, state: State, verify: Callable[[], None] | None = None
    ) -> None:
        self._connection, self.state, self._verify = connection, state, verify

    def verify(self) -> None:
        """Make sure, once a session, that the file has not decayed since it was opened."""
        if self._verify:
            self._verify()
            self._verify = None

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
            return self._run_prepared(text, used)
        except (RuntimeError, ValueError, OverflowError, TypeError) as error:
            clear_frames(error.__traceback__)  # a statement in one would keep the file open
            raise SettingError(f"The query failed: {error}") from None

    def _run_prepared(self, text: str, parameters: dict[str, Any]) -> list[dict[str, Any]]:
        # A prepared statement is one statement: nothing can follow it after a semicolon.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            statement = self._connection.prepare(text, parameters)
        if not statement.is_success():
            raise RuntimeError(statement.get_error_message())
        with self._connection.execute(statement, parameters) as result:
            return [_plain(row) for row in result.rows_as_dict()]

    def _frame(self, table: Nodes | Edges, text: str, /, **parameters: Any) -> pl.DataFrame:
        import polars as pl

        from graphrec.store.change import frame

        self.verify()  # whole tables go into backups and into the next file
        with self._result(text, parameters) as result:
            return frame(table, pl.DataFrame(result.get_as_arrow(chunk_size=100_000)))

    def _result(self, text: str, parameters: dict[str, Any]) -> Any:
        try:
            return self._connection.execute(text, parameters)
        except RuntimeError as error:
            clear_frames(error.__traceback__)
            raise EngineError(f"The embedded store failed: {error}") from error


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
