"""Keeping computed values for as long as a build or a revision of the graph lasts."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    """Keeps one version of each key, so that memory stays level as builds come and go."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Hashable, Any]] = {}
        self._lock = RLock()

    def get(self, key: Hashable, version: Hashable, make: Callable[[], T]) -> T:
        """The value kept for `key` at this `version`, or else `make()`, which is then kept."""
        kept = self._kept.get(key)
        if kept is None or kept[0] != version:
            with self._lock:  # many requests may want it at once
                kept = self._kept.get(key)
                if kept is None or kept[0] != version:
                    kept = self._kept[key] = version, make()
        return kept[1]

    def clear(self) -> None:
        """Drop every value."""
        self._kept.clear()
