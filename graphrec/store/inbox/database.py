"""The inbox's file, with a connection for each thread. A commit returns once it is on the disk."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from graphrec.errors import StoreError

_SCHEMA = Path(__file__).with_name("schema.sql")
_SECONDS_FOR_THE_LOCK = 4  # Supysonic gives up after five, and never tries again
_SECONDS_A_TURN = 0.25
_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
"""


class InboxError(StoreError):
    """The inbox cannot be read or written, as on a full disk. The write was not kept."""


class Inbox:
    """The file at `path`. Any query makes it, so a mere reader asks first whether it `exists`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    def exists(self) -> bool:
        """Whether anybody was ever invited, or a live server has run."""
        return os.path.exists(self.path)  # noqa: PTH110 (false, too, for a name that is too long)

    def is_writable(self) -> bool:
        """Whether its folder can be written to or made, were there room on the disk."""
        return os.access(next(filter(os.path.exists, self.path.parents)), os.W_OK | os.X_OK)

    def rows(self, text: str, *parameters: Any) -> list[Any]:
        """Run one statement. Outside `writing` it is a transaction of its own."""
        with self._explain_errors():
            return self._connect().execute(text, parameters).fetchall()

    def value(self, text: str, *parameters: Any) -> Any:
        """The first value that a statement gives, or None."""
        return next((row[0] for row in self.rows(text, *parameters)), None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make this thread's statements one write. Inside another, they are part of that."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Let this thread's statements see the file as it is now."""
        with self._transaction("BEGIN"):
            self.rows("PRAGMA schema_version")  # the first read fixes the snapshot
            yield

    def read_fact(self, name: str) -> str | None:
        """One of the values that belong to no member, such as the inbox's `id`."""
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def write_fact(self, name: str, value: str) -> None:
        """Set one of those values."""
        self.rows("REPLACE INTO facts VALUES (?, ?)", name, value)

    def erase(self) -> None:
        """Rid the file and its log of the bytes of deleted rows."""
        self.rows("VACUUM")
        if not self.empty_log():
            raise InboxError(f"{self.path} is busy, so its log still holds deleted rows.")

    def empty_log(self) -> bool:
        """Move SQLite's log into the file. False if somebody is still reading it."""
        # Writers are shut out while a checkpoint waits for readers, so it waits in short turns.
        deadline = time.monotonic() + _SECONDS_FOR_THE_LOCK
        self.rows(f"PRAGMA busy_timeout = {_SECONDS_A_TURN * 1000:.0f}")
        try:
            while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                if time.monotonic() > deadline:
                    return False
                time.sleep(_SECONDS_A_TURN)
            return True
        finally:
            self.rows(f"PRAGMA busy_timeout = {_SECONDS_FOR_THE_LOCK * 1000}")

    def close(self) -> None:
        """Let go of every thread's connection. The next query opens one again."""
        self._local = threading.local()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explain_errors():
            connection = self._connect()
        if connection.in_transaction:
            yield
            return
        self.rows(begin)
        try:
            yield
            with self._explain_errors():
                connection.commit()
        finally:
            connection.rollback()

    def _connect(self) -> sqlite3.Connection:
        if (connection := getattr(self._local, "connection", None)) is None:
            if not self.exists():  # closing any other handle would drop this process's locks
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(0o600)
            # In a read-only folder SQLite cannot make the files through which it takes turns.
            is_frozen = not (os.access(self.path.parent, os.W_OK) or self._has_log())
            connection = sqlite3.connect(
                f"{self.path.as_uri()}?immutable={int(is_frozen)}",
                _SECONDS_FOR_THE_LOCK,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            connection.executescript(_PRAGMAS)
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                first = f"INSERT OR IGNORE INTO facts VALUES ('id', '{uuid4().hex}')"
                connection.executescript(
                    f"BEGIN IMMEDIATE; {_SCHEMA.read_text('utf-8')}\n{first};"
                    "PRAGMA user_version = 1; COMMIT"
                )
            self._local.connection = connection
        return connection

    def _has_log(self) -> bool:
        return Path(f"{self.path}-wal").exists()

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            cause = getattr(error, "strerror", error)
            raise InboxError(f"The inbox at {self.path} cannot be used: {cause}.") from error
