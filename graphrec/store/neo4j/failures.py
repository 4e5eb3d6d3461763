"""Telling Neo4j's failures apart, and retrying after the transient ones."""

import time
from collections.abc import Callable
from typing import TypeVar

from neo4j.exceptions import DriverError, IncompleteCommit, Neo4jError

from graphrec.store.base import DamagedGraphError

T = TypeVar("T")

# A cluster can take half a minute to miss its leader and elect another. Reads need no leader.
SECONDS_TO_RETRY_A_WRITE = 60.0
SECONDS_TO_RETRY_A_READ = 5.0
_LONGEST_PAUSE = 2.0


class DamagedDatabaseError(DamagedGraphError):
    """The graph on Neo4j is not as it was written."""

    advice = "Run `graphrec load` on your last backup or your source files, into an empty database."


class UnfinishedWriteError(DamagedDatabaseError):
    """A write was cut short, and its journal can complete it."""

    advice = "Run it again, or any other write such as `graphrec build`, to complete it."

    def __str__(self) -> str:
        return f"{self.problems[0]} {self.advice}"


def error_name(error: Exception) -> str:
    """The last part of Neo4j's status code, such as `DeadlockDetected`."""
    return (error.code or "").rpartition(".")[2] if isinstance(error, Neo4jError) else ""


def is_stopped(error: Exception) -> bool:
    """Whether the server ended the transaction, by order or for its age."""
    return error_name(error).startswith(("Terminated", "LockClientStopped", "TransactionTimedOut"))


def is_too_heavy(error: Exception) -> bool:
    """Whether the transaction needed more memory or time than the server allows."""
    return "Memory" in error_name(error) or error_name(error).startswith("TransactionTimedOut")


def is_bad_value(error: Exception) -> bool:
    """Whether a row is at fault, and not the server or the login."""
    name = error_name(error)
    if name == "ExecutionFailed":  # which also stands for a full disk
        return "too large to index" in str(error)
    return name in ("ConstraintValidationFailed", "TypeError", "SemanticError", "ArgumentError")


def is_transient(error: Exception) -> bool:
    """Whether the same work may succeed in a moment."""
    if not isinstance(error, Neo4jError | DriverError) or is_too_heavy(error):
        return False
    return error.is_retryable() or isinstance(error, IncompleteCommit) or is_stopped(error)


def retry(work: Callable[[], T], seconds: float) -> T:
    """Do `work`, which must be safe to repeat, for up to `seconds` after it first fails.

    The driver's own retries leave out terminated transactions and commits with no answer.
    """
    pause, deadline = 0.05, None
    while True:
        try:
            return work()
        except (Neo4jError, DriverError) as error:
            deadline = deadline or time.monotonic() + seconds
            if not is_transient(error) or time.monotonic() + pause > deadline:
                raise
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
