"""Queries on one session of Neo4j's driver."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import neo4j
from neo4j.exceptions import ClientError
from neo4j.graph import Node, Path, Relationship

from graphrec.errors import SettingError, StoreError
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.neo4j.failures import DamagedDatabaseError, retry
from graphrec.store.queries import read_query, select_nodes
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl

_parse_state = lru_cache(maxsize=2)(State.from_marker)
_NO_TIME = -(2**62)  # stands for null, which `collect` would leave out


class Marker(NamedTuple):
    """The properties of the one `GraphRec` node."""

    format: int
    state: str
    busy: bool | None  # rows are being changed
    unfinished: str | None  # the job whose journal is being applied
    debris: bool | None  # edges, arrays or a journal that are not in service may exist
    step: str | None  # the id of the last transaction that a writer committed


class Neo4jSession(Session):
    """Each query is retried for `retry_seconds`, for a job that cannot start again as a whole."""

    dialect = "neo4j"
    damage_error = DamagedDatabaseError

    def __init__(self, session: neo4j.Session, retry_seconds: float = 0) -> None:
        self._session, self._retry_seconds = session, retry_seconds
        self._turn = Lock()
        self.refresh()

    def refresh(self) -> None:
        """Read `marker`, `state` and `unfinished` again."""
        self.marker = self._read_marker()
        try:
            self.state = _parse_state(*self.marker[:2]) if self.marker else State()
        except (ValueError, TypeError, KeyError):
            raise DamagedDatabaseError("The graph", "Its marker node cannot be read.") from None
        self.unfinished = self.marker.unfinished if self.marker else None

    def is_current(self) -> bool:
        """Whether no writer has changed the graph since the last `refresh`."""
        before, now = self.marker, self._read_marker()
        return bool(before and now and (now.state, now.busy) == (before.state, before.busy))

    def _read_marker(self) -> Marker | None:
        rows = self.rows(read_query("neo4j/marker"))
        return Marker(*rows[0]) if rows else None

    def refuse_foreign(self) -> None:
        """Raise `StoreError` if the database has nodes with our labels, and no marker."""
        labels = "|".join(nodes.name for nodes in schema.PUBLIC_NODES)
        found = self.rows(read_query("neo4j/foreign", labels=labels)) if not self.marker else None
        if found and not self._read_marker():
            raise StoreError(
                f"This Neo4j database is someone else's: it has {found[0][0]} nodes that graphrec "
                "did not make. Use an empty one."
            )

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        with self._turn:
            return retry(lambda: self._session.run(text, parameters).values(), self._retry_seconds)

    def many_rows(self, text: str, columns: str, /, **parameters: Any) -> list[list[Any]]:
        return self.value(read_query("neo4j/collected", query=text, columns=columns), **parameters)

    def nodes(self, table: schema.NodeTable) -> pl.DataFrame:
        from graphrec.store.change import frame  # needs Polars

        return frame(table, self.rows(select_nodes(table, self.state.format)))

    def edges(self, table: schema.EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        # An edge made in Browser may have no count.
        values = {
            name: f"coalesce(r.{name}, {_NO_TIME if name in schema.PLAY_TIMES else 1})"
            for name in table.properties
        }
        return retry(partial(self._read_edges, table, values, sources=sources), self._retry_seconds)

    def similar(self, table: schema.EdgeTable, build: int) -> pl.DataFrame:
        values = {"score": "r.score", "rank": "r.rank"}
        return retry(partial(self._read_edges, table, values, build=build), self._retry_seconds)

    def _read_edges(
        self,
        table: schema.EdgeTable,
        values: dict[str, str],
        sources: Sequence[str] | None = None,
        build: int | None = None,
    ) -> pl.DataFrame:
        import polars as pl

        from graphrec.store.change import dtypes

        lists = {"target": f"b.{table.target.key}"} | values
        text = read_query(
            "neo4j/edges",
            **table.blanks,
            sources="a.id IS NOT NULL" if sources is None else "a.id IN $sources",
            of_build="" if build is None else "AND r.build = $build",
            lists=", ".join(f"collect({value}) AS {name}" for name, value in lists.items()),
            names=", ".join(lists),
        )
        result = self._session.run(text, sources=sources, build=build)
        types = {name: dtypes(table)[name] for name in ("source", *lists)}
        parts = [pl.DataFrame(schema=types)]
        while records := result.fetch(5000):
            columns = [[record[0] for record in records for _ in record[1]]]
            columns += ([v for record in records for v in record[name]] for name in lists)
            parts.append(pl.DataFrame(columns, types, orient="col", strict=False))
        times = pl.col(values.keys() & schema.PLAY_TIMES)
        return pl.concat(parts).with_columns(times.replace(_NO_TIME, None))

    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        try:
            with self._session.begin_transaction() as transaction:
                found = [_to_plain(dict(row)) for row in transaction.run(text, dict(parameters))]
                transaction.rollback()
        except ClientError as error:
            raise SettingError(f"The query failed: {error.message}") from None
        return found


def _to_plain(value: Any) -> Any:
    if isinstance(value, Node):
        return {"label": min(value.labels, default=None), **value}
    if isinstance(value, Relationship):
        return {"label": value.type, **value}
    if isinstance(value, Path):
        return {"nodes": _to_plain(value.nodes), "edges": _to_plain(value.relationships)}
    if isinstance(value, dict):
        return {key: _to_plain(part) for key, part in value.items()}
    return [_to_plain(part) for part in value] if isinstance(value, list | tuple) else value
