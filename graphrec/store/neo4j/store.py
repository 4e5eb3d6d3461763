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

from graphrec.errors import NoGraphError, StoreError
from graphrec.runtime.progress import notice
from graphrec.store.base import WAITING, Session, Store, Writer
from graphrec.store.neo4j.connection import Connection
from graphrec.store.neo4j.failures import SECONDS_TO_RETRY_A_READ, SECONDS_TO_RETRY_A_WRITE, retry
from graphrec.store.neo4j.lock import is_abandoned
from graphrec.store.neo4j.session import Marker, Neo4jSession
from graphrec.store.read_only import NEO4J, check_read_only

T = TypeVar("T")

_SECONDS_A_POLL = 0.05
_POLLS_A_PROBE = 5
_POLLS_BEFORE_NOTICE = 6


class Neo4jStore(Store):
    """The graph in the Neo4j database at `uri`."""

    how_to_restore = (
        "Run `graphrec load` on your last backup or your source files, into an empty database."
    )

    def __init__(self, uri: str) -> None:
        self.name, self._connection = uri, Connection(uri)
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

    def find_problems(self) -> list[str]:
        from graphrec.store.invariants import find_problems  # needs Polars

        try:
            return self.read(find_problems, unfinished_ok=True)
        except (ValueError, TypeError, KeyError):
            return ["The marker node cannot be read."]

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

    def _read_one_revision(
        self, session: Neo4jSession, job: Callable[[Session], T], unfinished_ok: bool
    ) -> T:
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
                if session.is_current():
                    raise
            else:
                if session.is_current():
                    return answer
            session.refresh()

    def _wait_until_settled(self, session: Neo4jSession) -> None:
        """Until no rows are changing, or whoever changed them is known to be gone."""
        polls, moved_at = 0, time.monotonic()
        while (marker := session.marker) and marker.busy and marker != self._abandoned:
            if (polls := polls + 1) % _POLLS_A_PROBE == 0 and self._writer_is_gone(moved_at):
                self._abandoned = marker
            elif polls == _POLLS_BEFORE_NOTICE:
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
            with self._connection.raw_session(neo4j.WRITE_ACCESS) as driver_session:
                return is_abandoned(driver_session)
        except (Neo4jError, DriverError):
            # We may not write, or there is no leader just now. A live writer would move the marker.
            return time.monotonic() - moved_at > SECONDS_TO_RETRY_A_WRITE
