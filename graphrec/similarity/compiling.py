"""Numba's compiler, with a cache that no kernel depends on.

Numba keeps compiled code in NUMBA_CACHE_DIR, beside the source or in the user's cache folder. We
offer it no other place: it runs what it finds there, so a shared one would not be safe.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache

from graphrec.runtime.progress import notice

Compiler = Callable[..., Any]


def jit(**options: Any) -> Compiler:
    """`numba.njit` with these options, cached where a folder can be written."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        dispatcher = njit(**options)(function)
        try:
            dispatcher._cache = _OptionalCache(function)  # as `cache=True` sets it
        except RuntimeError:  # Numba found no folder
            _say_uncached()
        return dispatcher

    return compile_lazily


class _OptionalCache(FunctionCache):
    """A full disk, or a file that cannot be read, costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except OSError:
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _say_uncached()


@cache
def _say_uncached() -> None:
    notice(
        "Numba's cache cannot be written, so each run compiles its code again, which takes some "
        "seconds. To keep it, set NUMBA_CACHE_DIR to a folder that only you can write."
    )
