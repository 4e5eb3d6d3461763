"""Taking turns at writing to Neo4j.

The lock is an open transaction, so it ends with its process. It also ends with a lost connection
or a new leader. So each transaction leaves its id in the marker's `step`, and is refused unless it
finds that of the one before: no write lands twice, or on top of another writer's.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from threading import Event, Thread
from typing import Any
from uuid import uuid4

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from graphrec.errors import StoreError
from graphrec.runtime.progress import notice
from graphrec.store.base import WAITING
from graphrec.store.neo4j.connection import Connection
from graphrec.store.neo4j.failures import (
    SECONDS_TO_RETRY_A_WRITE,
    error_name,
    is_stopped,
    retry,
)
from graphrec.store.queries import read_query

Statement = tuple[str, dict[str, Any]]  # text, parameters

_SECONDS_A_LOOK = 0.3
_SECONDS_TO_PROBE = 0.2


@contextmanager
def announce_waiting(connection: Connection) -> Iterator[dict[str, str]]:
    """Give metadata for transactions, and tell the user once Neo4j shows one of them as blocked.

    A slow answer alone is no sign of another writer: a server that has just started is slow too.
    """
    metadata, done = {"waiter": uuid4().hex}, Event()

    def watch() -> None:
        while not done.wait(_SECONDS_A_LOOK):
            # With write access, since the locks are on a cluster's leader.
            with suppress(StoreError), connection.session(neo4j.WRITE_ACCESS) as session:
                if session.run(read_query("neo4j/blocked"), metadata).value():
                    return notice(WAITING)

    watcher = Thread(target=copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        yield metadata
    finally:
        done.set()
        watcher.join()


class WriteLock:
    """The lock among writers, held on a driver session of its own."""

    def __init__(self, connection: Connection, holder: neo4j.Session) -> None:
        self._connection, self._holder = connection, holder
        self._held: neo4j.Transaction | None = None

    def hold(self) -> None:
        """Take the lock, or take it again if it was lost. Waits for whoever has it."""
        if self._held:
            with suppress(Neo4jError, DriverError):
                self._held.run("RETURN 1").consume()
                return
            self.release()
        with announce_waiting(self._connection) as metadata:
            # A timeout of 0 lifts the server's own, which a build could outlast.
            self._held = self._holder.begin_transaction({"graphrec": "writer", **metadata}, 0)
            self._held.run(read_query("neo4j/lock")).consume()

    def release(self) -> None:
        """Give the lock up. One that was lost is given up already."""
        held, self._held = self._held, None
        if held:
            with suppress(Neo4jError, DriverError):
                held.close()


def is_abandoned(session: neo4j.Session, metadata: dict[str, str]) -> bool:
    """Whether the marker says that rows are changing, though nobody holds the lock.

    A write session leads to the leader, which has the locks of all servers and all users.
    """
    try:
        with session.begin_transaction(metadata, _SECONDS_TO_PROBE) as probe:
            probe.run(read_query("neo4j/lock")).consume()
            busy = any(probe.run(read_query("neo4j/marker")).value("g.busy"))
            probe.rollback()
    except Neo4jError as error:
        if is_stopped(error) or error_name(error) == "LockAcquisitionTimeout":
            return False
        raise
    return busy


def set_marker(properties: dict[str, Any]) -> Statement:
    """The statement that sets these properties of the marker node."""
    return read_query("neo4j/set_marker"), {"properties": properties}


class Transactions:
    """Writes that each commit exactly once. `last` is the marker's `step`."""

    def __init__(self, session: neo4j.Session, lock: WriteLock, last: str | None) -> None:
        self._session, self._lock, self.last = session, lock, last

    def write(self, statements: Iterable[Statement]) -> None:
        """Run the statements in one transaction, retrying after a transient failure."""
        step = uuid4().hex
        work = [*statements, set_marker({"step": step})]
        retry(lambda: self._attempt(work, step), SECONDS_TO_RETRY_A_WRITE)
        self.last = step

    def _attempt(self, statements: list[Statement], step: str) -> None:
        self._lock.hold()
        with self._session.begin_transaction() as transaction:
            (found,) = transaction.run(read_query("neo4j/last_step")).value()
            if found == step:
                return  # it was committed, and only the answer was lost
            if found != self.last:
                raise StoreError(
                    "The connection to Neo4j was interrupted, and another graphrec wrote to the "
                    "graph meanwhile. Run the command again."
                )
            for text, parameters in statements:
                transaction.run(text, parameters).consume()
