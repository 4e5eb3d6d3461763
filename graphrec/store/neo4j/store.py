"""Reading from Neo4j.

Neo4j isolates no reader from a writer, so each read looks at the marker before and after its
work, and starts again if the revision moved.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from graphrec.errors import NoGraphError
from graphrec.store.base import Session, Store, Writer
from graphrec.store.inbox.locating import find_for_server
from graphrec.store.neo4j.connection import Connection
from graphrec.store.neo4j.failures import (
    SECONDS_TO_RETRY_A_READ,
    SECONDS_TO_RETRY_A_WRITE,
    DamagedDatabaseError,
    UnfinishedWriteError,
    retry,
)
from graphrec.store.neo4j.lock import announce_waiting, is_abandoned
from graphrec.store.neo4j.session import Marker, Neo4jSession
from graphrec.store.read_only import NEO4J, check_read_only

T = TypeVar("T")

_SECONDS_A_POLL = 0.05
_POLLS_A_PROBE = 5


class Neo4jStore(Store):
    """The graph in the Neo4j database at `uri`."""

    def __init__(self, uri: str) -> None:
        self.name, self._connection = uri, Connection(uri)
        self.inbox = find_for_server(uri)
        self._abandoned: Marker | None = None  # as a writer that is gone left it

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        with self._connection.session(neo4j.READ_ACCESS) as driver_session:
            return retry(
                lambda: self._read_one_revision(Neo4jSession(driver_session), job, unfinished_ok),
                SECONDS_TO_RETRY_A_READ,
            )

    def query(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        check_read_only(text, NEO4J)
        return self.read(lambda session: session.records(text, parameters))

    def verify(self) -> None:
        from graphrec.store.invariants import find_problems  # these need Polars
        from graphrec.store.neo4j.journal import read_journal

        self.read(lambda session: session.unfinished and read_journal(session), unfinished_ok=True)
        if problems := self.read(find_problems):
            raise DamagedDatabaseError(self.name, *problems)

    def exists(self) -> bool:
        with self._connection.session(neo4j.READ_ACCESS) as driver_session:
            session = Neo4jSession(driver_session, SECONDS_TO_RETRY_A_READ)
            session.refuse_foreign()
            return session.marker is not None

    def writing(self) -> AbstractContextManager[Writer]:
        from graphrec.store.neo4j.writer import open_writer  # needs Polars

        return open_writer(self._connection)

    def close(self) -> None:
        self._connection.close()
        self.inbox.close()

    def _read_one_revision(
        self, session: Neo4jSession, job: Callable[[Session], T], unfinished_ok: bool
    ) -> T:
        while True:
            if self._is_changing(session.marker):
                self._wait_until_settled(session)
            if not session.marker:
                session.refuse_foreign()
                raise NoGraphError(self.name)
            if session.unfinished and not unfinished_ok:
                problem = f"The last `{session.unfinished}` is unfinished: it was cut short."
                raise UnfinishedWriteError(self.name, problem)
            try:
                answer = job(session)
            except Exception:
                if session.is_current():
                    raise
            else:
                if session.is_current():
                    return answer
            session.refresh()

    def _is_changing(self, marker: Marker | None) -> bool:
        return bool(marker and marker.busy and marker != self._abandoned)

    def _wait_until_settled(self, session: Neo4jSession) -> None:
        """Until no rows are changing, or whoever changed them is known to be gone."""
        polls, moved_at = 0, time.monotonic()
        with announce_waiting(self._connection) as metadata:
            while self._is_changing(marker := session.marker):
                polls += 1
                if polls % _POLLS_A_PROBE == 0 and self._is_writer_gone(moved_at, metadata):
                    self._abandoned = marker
                time.sleep(_SECONDS_A_POLL)
                session.refresh()
                if session.marker != marker:
                    moved_at = time.monotonic()

    def _is_writer_gone(self, moved_at: float, metadata: dict[str, str]) -> bool:
        try:
            with self._connection.raw_session(neo4j.WRITE_ACCESS) as driver_session:
                return is_abandoned(driver_session, metadata)
        except (Neo4jError, DriverError):
            # We may not write, or there is no leader just now. A live writer would move the marker.
            return time.monotonic() - moved_at > SECONDS_TO_RETRY_A_WRITE
