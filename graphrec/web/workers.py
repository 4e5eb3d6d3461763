"""A few threads for the graph's work, and a bounded queue before them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from starlette.exceptions import HTTPException

T = TypeVar("T")

# Each thread needs its own connection to the store and its own working memory. More of them
# answer no sooner, since most of an answer runs under Python's lock.
THREADS = 4
MOST_QUEUED = 256
SECONDS_IN_QUEUE = 30.0


class Workers:
    """Runs requests in their order of arrival. Past a limit, it refuses them with a 503."""

    def __init__(self, threads: int = THREADS) -> None:
        self._free = asyncio.Semaphore(threads)
        self._queued = 0
        self._pool = ThreadPoolExecutor(threads)

    async def run(self, work: Callable[[], T]) -> T:
        """The thread is free again before the answer is sent, so a slow reader holds none."""
        await self._wait_for_a_thread()
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._pool, copy_context().run, work)
        finally:
            self._free.release()

    async def _wait_for_a_thread(self) -> None:
        if self._queued >= MOST_QUEUED:
            raise _busy(f"{MOST_QUEUED} requests are waiting")
        self._queued += 1
        try:
            async with asyncio.timeout(SECONDS_IN_QUEUE if self._free.locked() else None):
                await self._free.acquire()
        except TimeoutError:
            raise _busy(f"this request waited {SECONDS_IN_QUEUE:g} seconds") from None
        finally:
            self._queued -= 1


def _busy(why: str) -> HTTPException:
    return HTTPException(503, f"The server is busy: {why}. Try again.", {"Retry-After": "1"})
