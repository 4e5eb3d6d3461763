"""Keeping dense algebra to one thread, so that its sums never depend on the number of cores."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limits = ExitStack()
_limited: list[ThreadpoolController] = []
_holders = 0


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last of several threads leaves."""
    global _holders
    with _lock:
        if (libraries := _libraries(len(sys.modules))) not in _limited:
            _limits.enter_context(libraries.limit(limits=1, user_api="blas"))
            _limited.append(libraries)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()
                _limited.clear()
