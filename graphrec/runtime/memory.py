"""Refusing a job that cannot fit, before it starts."""

import os
from pathlib import Path

from graphrec.errors import SettingError, TooLargeError
from graphrec.runtime.address_space import measure_address_space_left

GB = 1e9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> float:
    """Bytes that a job may use: `GRAPHREC_MEMORY_GB`, or else what is free."""
    if stated := os.environ.get("GRAPHREC_MEMORY_GB"):
        try:
            return float(stated) * GB
        except ValueError:
            raise SettingError(f"GRAPHREC_MEMORY_GB must be a number, not {stated!r}.") from None
    import psutil  # a list starts sooner without it

    free = min(float(psutil.virtual_memory().available), measure_address_space_left())
    # psutil reports the host's memory, even inside a container.
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require(needed: float, job: str, remedy: str) -> None:
    """Raise `TooLargeError` unless `needed` bytes are available.

    Its message starts with `job` and ends with `remedy`, which names a setting that would fit.
    """
    if needed > (free := available()):
        raise TooLargeError(
            f"{job} needs about {needed / GB:.2g} GB of memory, and {free / GB:.2g} GB is "
            f"available. {remedy}"
        )
