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
def _find_libraries(module_count: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, and ends when its last holder leaves."""
    global _holders
    with _lock:
        if (libraries := _find_libraries(len(sys.modules))) not in _limited:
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
