"""One task of upkeep, as its child process runs it."""

import errno
import os
import time
import traceback
from contextlib import closing
from pkgutil import resolve_name
from typing import Any, NamedTuple

from graphrec.errors import DataError, GraphrecError, ServiceError, StoreError, TooLargeError
from graphrec.runtime.progress import collect_notices
from graphrec.store import open_store
from graphrec.store.inbox.database import InboxError

FULL_DISK = "The disk is full."
NO_STORE = "The graph cannot be read or written."
NO_INBOX = "The inbox cannot be read or written."
_CAUSES: dict[type[BaseException], str] = {
    InboxError: NO_INBOX,
    StoreError: NO_STORE,
    ServiceError: "An outside service cannot be reached, or refused.",
    TooLargeError: "There is too little memory.",
    MemoryError: "There is too little memory.",
    DataError: "The data lacks what the job needs.",
}


class Fault(NamedTuple):
    """Why a task failed."""

    cause: str  # names no user, music, path or secret
    detail: str  # for the log


def describe_fault(error: BaseException) -> Fault:
    """As text, since not every exception can be sent to another process."""
    causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    cause = FULL_DISK if tells_of_full_disk(error) else next(causes, "The server's log says why.")
    is_ours = isinstance(error, GraphrecError)
    return Fault(cause, str(error) if is_ours else "".join(traceback.format_exception(error)))


def tells_of_full_disk(error: BaseException) -> bool:
    """SQLite, the embedded store and the readers each pass it on as text."""
    return any(words in str(error) for words in ("disk is full", os.strerror(errno.ENOSPC)))


def run_task(db: str, function: str, *arguments: Any) -> float | Fault:
    """Call `module:function` with the store. Returns the seconds that it took, or else why not."""
    try:
        task = resolve_name(function)
        began = time.monotonic()
        with collect_notices(), closing(open_store(db)) as store:
            task(store, *arguments)
    except Exception as error:
        return describe_fault(error)
    return time.monotonic() - began


def lower_priority() -> None:
    """Let answers come first."""
    if hasattr(os, "nice"):
        os.nice(10)
