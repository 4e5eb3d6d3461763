"""Taking turns at writing to Neo4j.

The lock is an open transaction, so it ends with its process. It also ends with a lost connection
or a new leader. So each transaction leaves its id in the marker's `step`, and is refused unless it
finds that of the one before: no write lands twice, or on top of another writer's.
"""

from collections.abc import Iterable
from contextlib import suppress
from contextvars import copy_context
from threading import Timer
from typing import Any
from uuid import uuid4

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from graphrec.errors import StoreError
from graphrec.runtime.progress import notice
from graphrec.store.base import WAITING
from graphrec.store.neo4j.failures import (
    SECONDS_TO_RETRY_A_WRITE,
    error_name,
    is_stopped,
    retry,
)
from graphrec.store.queries import read_query

Statement = tuple[str, dict[str, Any]]  # text, parameters

_SECONDS_TO_WAIT_QUIETLY = 0.5
_SECONDS_TO_PROBE = 0.2


class WriteLock:
    """The lock among writers, held on a driver session of its own."""

    def __init__(self, holder: neo4j.Session) -> None:
        self._holder = holder
        self._held: neo4j.Transaction | None = None

    def hold(self) -> None:
        """Take the lock, or take it again if it was lost. Waits for whoever has it."""
        if self._held:
            with suppress(Neo4jError, DriverError):
                self._held.run("RETURN 1").consume()
                return
            self.release()
        waiting = Timer(_SECONDS_TO_WAIT_QUIETLY, copy_context().run, (notice, WAITING))
        # A timeout of 0 lifts the server's own, which a build could outlast.
        self._held = self._holder.begin_transaction(metadata={"graphrec": "writer"}, timeout=0)
        waiting.start()
        try:
            self._held.run(read_query("neo4j/lock")).consume()
        finally:
            waiting.cancel()

    def release(self) -> None:
        """Give the lock up. One that was lost is given up already."""
        held, self._held = self._held, None
        if held:
            with suppress(Neo4jError, DriverError):
                held.close()


def is_abandoned(session: neo4j.Session) -> bool:
    """Whether the marker says that rows are changing, though nobody holds the lock.

    A write session leads to the leader, which has the locks of all servers and all users.
    """
    try:
        with session.begin_transaction(timeout=_SECONDS_TO_PROBE) as probe:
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
