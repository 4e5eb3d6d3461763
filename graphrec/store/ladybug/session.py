"""Queries on one connection to the embedded store."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from decimal import Decimal
from functools import partial
from itertools import pairwise
from threading import Lock
from traceback import clear_frames
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphrec.errors import SettingError, StoreError
from graphrec.runtime.cache import Recent
from graphrec.store.base import Session
from graphrec.store.queries import read_query, select_nodes
from graphrec.store.schema import PLAY_TIMES, PUBLIC_NODES, TABLES, EdgeTable, NodeTable, has_column
from graphrec.store.state import State
from graphrec.store.tokens import split_for_ladybug

if TYPE_CHECKING:
    import polars as pl

Rows = list[list[Any]]

_VALUES_KEPT = 400_000  # about 20 MB
_VALUES_A_KEY = 20
_ROWS_A_CHUNK = 100_000


class EngineError(StoreError):
    """Ladybug started, but failed on the file."""


class LadybugSession(Session):
    """One connection. `verify` is called before the first table is read whole."""

    dialect = "ladybug"

    def __init__(
        self,
        connection: Any,
        state: State,
        verify: Callable[[], None] | None = None,
        kept: Recent[Rows] | None = None,
    ) -> None:
        self._connection, self.state, self._verify = connection, state, verify
        self._kept, self._recalls = kept, False
        self._turn = Lock()
        self._nodes: dict[NodeTable, pl.DataFrame] = {}

    def verify(self) -> None:
        """Make sure, once a session, that the file has not decayed since it was opened."""
        if self._verify:
            self._verify()
            self._verify = None

    def recalling(self) -> Self:
        session = copy(self)
        session._recalls = True
        return session

    def rows(self, text: str, /, **parameters: Any) -> Rows:
        if not (self._recalls and self._kept):
            return self._read_rows(text, parameters)
        values = (tuple(v) if isinstance(v, list) else v for v in parameters.values())
        return self._kept.get((text, *values), partial(self._read_rows, text, parameters))

    def nodes(self, table: NodeTable) -> pl.DataFrame:
        from graphrec.store.change import frame  # needs Polars

        return frame(table, self._read_nodes(table))

    def edges(self, table: EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        if not self.state.holds(table):
            from graphrec.store.change import frame  # needs Polars

            return frame(table)
        if sources is None:
            return self._read_edges("edges", table)
        return self._read_edges("edges_from", table, sources=list(sources) or [""])

    def coded_edges(self, table: EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        from graphrec.data.tables import Id  # needs Polars

        if sources is None and self.state.holds(table):
            return self._read_edges("edges", table, Id)
        return super().coded_edges(table, sources)

    def similar(self, table: EdgeTable, build: int) -> pl.DataFrame:
        return self._read_edges("similar", table, build=build)

    def count(self, name: str) -> int:
        """The number of nodes with this label, or of edges of this type."""
        if isinstance(TABLES.get(name), NodeTable):
            return self.value(read_query("read/count_nodes", Label=name))
        return self.value(read_query("read/count_edges", TYPE=name))

    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        used = {key: parameters[key] for key in re.findall(r"\$(\w+)", text) if key in parameters}
        try:
            with self._without_optimiser() if self._loses_a_sort(text, used) else nullcontext():
                return self._run_prepared(text, used)
        except (RuntimeError, ValueError, OverflowError, TypeError) as error:
            clear_frames(error.__traceback__)  # a statement in one would keep the file open
            raise SettingError(f"The query failed: {error}") from None

    def _loses_a_sort(self, text: str, parameters: dict[str, Any]) -> bool:
        """The optimiser drops an ORDER BY before a total, even if a LIMIT depends on it."""
        tokens = split_for_ladybug(text)
        sorts = [at for at, pair in enumerate(pairwise(tokens)) if pair == ("ORDER", "BY")]
        if not sorts or "RETURN" not in tokens[sorts[0] :] or tokens[0] in ("EXPLAIN", "PROFILE"):
            return False
        with suppress(RuntimeError):  # the query itself will fail, and quote only its own text
            plan = str(self._run_prepared(f"EXPLAIN LOGICAL {text}", parameters))
            return plan.count("ORDER_BY") < len(sorts)
        return False

    @contextmanager
    def _without_optimiser(self) -> Iterator[None]:
        self.rows(read_query("ladybug/optimiser", enabled="false"))
        try:
            yield
        finally:
            self.rows(read_query("ladybug/optimiser", enabled="true"))

    def _read_rows(self, text: str, parameters: dict[str, Any]) -> Rows:
        with self._turn, self._execute(text, parameters) as result:
            return result.get_all()

    def _run_prepared(self, text: str, parameters: dict[str, Any]) -> list[dict[str, Any]]:
        # A prepared statement is one statement: nothing can follow it after a semicolon.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            statement = self._connection.prepare(text, parameters)
        if not statement.is_success():
            raise RuntimeError(statement.get_error_message())
        with self._connection.execute(statement, parameters) as result:
            return [_to_plain(row) for row in result.rows_as_dict()]

    def _read_nodes(self, table: NodeTable) -> pl.DataFrame:
        """The nodes, each with its `offset` in the table. Those that edges can end at are kept."""
        if (rows := self._nodes.get(table)) is None:
            text = select_nodes(table, self.state.format, "offset(id(n)) AS offset")
            rows = self._read_frame(text)
            if table in PUBLIC_NODES:
                self._nodes[table] = rows
        return rows

    def _read_edges(
        self, query: str, table: EdgeTable, key_type: Any = str, /, **parameters: Any
    ) -> pl.DataFrame:
        """Ladybug gives the offsets of an edge's ends several times as fast as their keys."""
        from graphrec.store.change import dtypes, frame  # needs Polars

        properties = (
            f"r.{column}" if has_column(self.state.format, table, column) else f"NULL AS {column}"
            for column in table.properties
        )
        columns = ", ".join(["offset(id(a)) AS source", "offset(id(b)) AS target", *properties])
        text = read_query(f"ladybug/{query}", columns=columns, **table.blanks)
        # A direct query of nothing but offsets gives a CSR matrix, and no rows.
        # It also fills nulls with other rows' values, and only the times may be null.
        direct = key_type is not str and bool(table.properties)
        direct &= table.properties.keys().isdisjoint(PLAY_TIMES)
        rows = self._read_frame(text, direct, **parameters).drop_nulls("target")
        types: dict[Any, Any] = dtypes(table) | dict.fromkeys(table.keys, key_type)
        if rows.is_empty():
            return frame(table).cast(types)
        ends = (self._find_keys(getattr(table, end), rows[end], key_type) for end in table.keys)
        rows = rows.with_columns(ends)
        return rows.rename(dict(zip(rows.columns, types, strict=True))).cast(types)

    def _find_keys(self, table: NodeTable, offsets: pl.Series, key_type: Any) -> pl.Series:
        nodes = self._read_nodes(table)
        # Nodes that were deleted by hand leave gaps.
        rows = nodes["offset"].clear(int(nodes["offset"].to_numpy().max()) + 1)
        rows.scatter(nodes["offset"], np.arange(nodes.height))
        return nodes.to_series().cast(key_type).gather(rows.gather(offsets)).alias(offsets.name)

    def _read_frame(self, text: str, direct: bool = False, /, **parameters: Any) -> pl.DataFrame:
        """A `direct` query fills Arrow's columns as it runs. It takes no parameters."""
        import polars as pl  # the door to Polars

        self.verify()  # damage must not be copied into a backup or the next file
        with self._execute(text, None if direct else parameters) as result:
            return pl.DataFrame(result.get_as_arrow(chunk_size=_ROWS_A_CHUNK))

    def _execute(self, text: str, parameters: dict[str, Any] | None) -> Any:
        try:
            if parameters is None:
                return self._connection.query_as_arrow(text, _ROWS_A_CHUNK)
            return self._connection.execute(text, parameters)
        except RuntimeError as error:
            clear_frames(error.__traceback__)
            raise EngineError(f"The embedded store failed: {error}") from error


def keep_rows() -> Recent[Rows]:
    """Where the sessions of one file keep what they may recall."""

    def count_values(rows: Rows) -> int:
        cells = (len(cell) if isinstance(cell, list) else 1 for row in rows for cell in row)
        return _VALUES_A_KEY + sum(cells)

    return Recent(_VALUES_KEPT, count_values)


def _to_plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # how a sum of integers arrives
        return int(value) if value == int(value) else float(value)
    if isinstance(value, list):
        return [_to_plain(part) for part in value]
    if not isinstance(value, dict):
        return value
    if "_NODES" in value:
        # Where an OPTIONAL MATCH finds no path, Ladybug gives one with blank edges.
        if any(edge["_LABEL"] is None for edge in value["_RELS"]):
            return None
        return {"nodes": _to_plain(value["_NODES"]), "edges": _to_plain(value["_RELS"])}
    if "_LABEL" in value:
        known = {key: part for key, part in value.items() if key[0] != "_" and part is not None}
        return {"label": value["_LABEL"], **known}
    return {key: _to_plain(part) for key, part in value.items()}
