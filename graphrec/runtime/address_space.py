"""Living under `ulimit -v`, which counts what is reserved as well as what is used."""

import math
import os
import sys
from contextlib import suppress

from graphrec.errors import TooLargeError

_LEAST_LIMIT = 1.3e9
_M_ARENA_MAX = -8  # from glibc's malloc.h


def conserve_address_space() -> None:
    """Under a limit, keep allocators from reserving gigabytes that they will not use."""
    if (limit := _read_limit()) == math.inf:
        return
    if limit < _LEAST_LIMIT:  # libraries would abort as they start, without saying why
        raise TooLargeError(
            f"`ulimit -v` allows {limit / 1e9:.1f} GB of address space, which is too little for "
            "the embedded store. Raise it to 4000000 or more."
        )
    import ctypes

    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool reserves 1 GB
    with suppress(AttributeError):  # only glibc reserves 64 MB a thread, and has this call
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def measure_address_space_left() -> float:
    """In bytes; infinite if there is no limit."""
    if (limit := _read_limit()) == math.inf:
        return limit
    import psutil

    return limit - psutil.Process().memory_info().vms


def _read_limit() -> float:
    if sys.platform != "linux":
        return math.inf
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if limit == resource.RLIM_INFINITY else limit
