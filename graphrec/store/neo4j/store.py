"""Reading from Neo4j.

Neo4j isolates no reader from a writer, so each read looks at the marker before and after its
work, and starts again if the revision moved.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import neo4j
from neo4j.exceptions import AuthError, ClientError, DriverError, Neo4jError, ServiceUnavailable
from neo4j.graph import Node, Path, Relationship

from graphrec.errors import NoGraphError, SettingError, StoreError
from graphrec.runtime.progress import notice
from graphrec.store import schema
from graphrec.store.base import WAITING, Session, Store, Writer
from graphrec.store.neo4j.diagnosis import explain_unreachable
from graphrec.store.neo4j.failures import (
    SECONDS_TO_RETRY_A_READ,
    SECONDS_TO_RETRY_A_WRITE,
    error_name,
    retry,
)
from graphrec.store.neo4j.lock import is_abandoned
from graphrec.store.queries import query
from graphrec.store.state import State

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")

OLDEST_SERVER = (5, 26)
_SECONDS_TO_CONNECT = 5
_SECONDS_A_POLL = 0.05
_POLLS_A_PROBE = 5
_POLLS_IN_SILENCE = 6
_URI = re.compile(r"(bolt|neo4j)(\+s|\+ssc)?://(\[.+\]|[^:/]+)(:(?P<port>\d{1,5}))?/?(\?.*)?")
_state_of = lru_cache(maxsize=2)(State.from_marker)


class Marker(NamedTuple):
    format: int
    state: str
    busy: bool | None  # rows are being changed
    unfinished: str | None  # the job whose journal is being applied
    debris: bool | None  # edges, arrays or a journal that are not in service may exist
    step: str | None  # new with each transaction that a writer commits


class ServerSession(Session):
    dialect = "neo4j"

    def __init__(self, session: neo4j.Session) -> None:
        self.driver_session = session
        self.refresh()

    def refresh(self) -> None:
        self.marker = self.marker_now()
        self.state = _state_of(*self.marker[:2]) if self.marker else State()
        self.unfinished = self.marker.unfinished if self.marker else None

    def marker_now(self) -> Marker | None:
        rows = self.rows(query("neo4j/marker"))
        return Marker(*rows[0]) if rows else None

    def refuse_foreign(self) -> None:
        labels = "|".join(nodes.name for nodes in schema.PUBLIC_NODES)
        found = self.rows(query("neo4j/foreign", labels=labels)) if not self.marker else None
        if found and not self.marker_now():
            raise StoreError(
                f"This Neo4j database is someone else's: it has {found[0][0]} nodes that graphrec "
                "did not make. Use an empty one."
            )

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        return self.driver_session.run(text, parameters).values()

    def nodes(self, table: schema.Nodes) -> pl.DataFrame:
        from graphrec.store.change import frame

        columns = ", ".join(f"n.{column}" for column in table.columns)
        text = query("read/nodes", Label=table.name, key=table.key, columns=columns)
        return frame(table, self.rows(text))

    def edges(self, table: schema.Edges, sources: Sequence[str] | None = None) -> pl.DataFrame:
        # An edge made in Browser may have no count.
        values = {name: f"coalesce(r.{name}, 1)" for name in table.properties}
        return self._read_edges(table, values, sources=sources)

    def similar(self, table: schema.Edges, build: int) -> pl.DataFrame:
        return self._read_edges(table, {"score": "r.score", "rank": "r.rank"}, build=build)

    def _read_edges(
        self,
        table: schema.Edges,
        values: dict[str, str],
        sources: Sequence[str] | None = None,
        build: int | None = None,
    ) -> pl.DataFrame:
        import polars as pl

        from graphrec.store.change import dtypes

        lists = {"target": f"b.{table.target.key}"} | values
        text = query(
            "neo4j/edges",
            TYPE=table.name,
            From=table.source.name,
            To=table.target.name,
            key=table.target.key,
            sources="a.id IS NOT NULL" if sources is None else "a.id IN $sources",
            of_build="" if build is None else "AND r.build = $build",
            lists=", ".join(f"collect({value}) AS {name}" for name, value in lists.items()),
            names=", ".join(lists),
        )
        result = self.driver_session.run(text, sources=sources, build=build)
        types = {name: dtypes(table)[name] for name in ("source", *lists)}
        parts = [pl.DataFrame(schema=types)]
        while records := result.fetch(5000):
            columns = [[record[0] for record in records for _ in record[1]]]
            columns += ([v for record in records for v in record[name]] for name in lists)
            parts.append(pl.DataFrame(columns, types, orient="col", strict=False))
        return pl.concat(parts)

    def records(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        try:
            with self.driver_session.begin_transaction() as transaction:
                found = [_plain(dict(row)) for row in transaction.run(text, dict(parameters))]
                transaction.rollback()
        except ClientError as error:
            raise SettingError(f"The query failed: {error.message}") from None
        return found


def _plain(value: Any) -> Any:
    if isinstance(value, Node):
        return {"label": min(value.labels, default=None), **value}
    if isinstance(value, Relationship):
        return {"label": value.type, **value}
    if isinstance(value, Path):
        return {"nodes": _plain(value.nodes), "edges": _plain(value.relationships)}
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


class ServerStore(Store):
    def __init__(self, uri: str) -> None:
        if "@" in uri:
            raise StoreError(
                "Keep the login out of the URI: set NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        parts = _URI.fullmatch(uri)
        if not parts or int(parts["port"] or 0) > 65535:
            raise StoreError(f"{uri} is not a Neo4j URI. One looks like bolt://localhost:7687.")
        self.name = uri
        # With these, a server of a cluster answers only once it has all that we saw or wrote.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._abandoned: Marker | None = None

    @cached_property
    def _driver(self) -> neo4j.Driver:
        password = os.environ.get("NEO4J_PASSWORD")
        try:
            driver = neo4j.GraphDatabase.driver(
                self.name,
                auth=(os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None,
                connection_timeout=_SECONDS_TO_CONNECT,
                connection_acquisition_timeout=2 * _SECONDS_TO_CONNECT,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except ValueError as error:
            raise StoreError(f"{self.name} is not a Neo4j URI: {error}.") from None
        try:
            agent = self._greet(driver)
            version = tuple(
                int(part) for part in agent.partition("/")[2].split(".")[:2] if part.isdigit()
            )
            if len(version) == 2 and version < OLDEST_SERVER:
                raise StoreError(f"{self.name} runs {agent}; graphrec needs Neo4j 5.26 or later.")
        except BaseException:
            driver.close()
            raise
        return driver

    def _greet(self, driver: neo4j.Driver) -> str:
        """The server's name and version. An address that never worked is not retried."""
        try:
            return driver.get_server_info().agent
        except Neo4jError:
            raise
        except Exception as error:  # where no Bolt is spoken, the driver raises private kinds too
            raise self._unreachable(error) from error

    def _unreachable(self, error: Exception) -> StoreError:
        cause = explain_unreachable(self.name, error)
        return StoreError(f"Cannot reach Neo4j at {self.name}. {cause}")

    def _session(self, mode: str) -> neo4j.Session:
        return self._driver.session(
            database=os.environ.get("NEO4J_DATABASE"),
            default_access_mode=mode,
            bookmark_manager=self._bookmarks,
        )

    @contextmanager
    def connected(self, mode: str) -> Iterator[neo4j.Session]:
        """A session of the driver, whose failures become ours."""
        try:
            with self._session(mode) as session:
                yield session
        except AuthError:
            raise StoreError(
                f"Neo4j at {self.name} refused the user name or password. "
                "Set NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from None
        except ServiceUnavailable as error:
            raise self._unreachable(error) from error
        except (Neo4jError, DriverError) as error:
            if "Bookmark" in error_name(error):  # the database may have been restored from a dump
                self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
            cause = getattr(error, "message", None) or str(error)
            raise StoreError(f"Neo4j at {self.name} failed: {cause}") from error

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        def read_one_revision(session: ServerSession) -> T:
            while True:
                self._wait_until_settled(session)
                if session.unfinished and not unfinished_ok:
                    raise StoreError(
                        f"The last `{session.unfinished}` is unfinished: it was cut short. "
                        "Run it again, or any other write such as `graphrec build`, to complete it."
                    )
                try:
                    answer = job(session)
                except Exception:
                    if _unmoved(session):
                        raise
                else:
                    if _unmoved(session):
                        return answer
                session.refresh()

        return self._reading(read_one_revision)

    def _reading(self, work: Callable[[ServerSession], T]) -> T:
        with self.connected(neo4j.READ_ACCESS) as driver_session:
            return retry(lambda: work(ServerSession(driver_session)), SECONDS_TO_RETRY_A_READ)

    def _wait_until_settled(self, session: ServerSession) -> None:
        """Until no rows are changing, or whoever changed them is known to be gone."""
        polls, moved_at = 0, time.monotonic()
        while (marker := session.marker) and marker.busy and marker != self._abandoned:
            if (polls := polls + 1) % _POLLS_A_PROBE == 0 and self._writer_is_gone(moved_at):
                self._abandoned = marker
            elif polls == _POLLS_IN_SILENCE:
                notice(WAITING)
            time.sleep(_SECONDS_A_POLL)
            session.refresh()
            if session.marker != marker:
                moved_at = time.monotonic()
        if not session.marker:
            session.refuse_foreign()
            raise NoGraphError(self.name)

    def _writer_is_gone(self, moved_at: float) -> bool:
        try:
            with self._session(neo4j.WRITE_ACCESS) as driver_session:
                return is_abandoned(driver_session)
        except (Neo4jError, DriverError):
            # We may not write, or there is no leader just now. A live writer would move the marker.
            return time.monotonic() - moved_at > SECONDS_TO_RETRY_A_WRITE

    def exists(self) -> bool:
        def has_marker(session: ServerSession) -> bool:
            session.refuse_foreign()
            return session.marker is not None

        return self._reading(has_marker)

    def writing(self) -> AbstractContextManager[Writer]:
        from graphrec.store.neo4j.writer import writing

        return writing(self)

    def close(self) -> None:
        if driver := self.__dict__.pop("_driver", None):
            driver.close()


def _unmoved(session: ServerSession) -> bool:
    before, now = session.marker, session.marker_now()
    return bool(before and now and (now.state, now.busy) == (before.state, before.busy))
