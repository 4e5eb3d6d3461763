"""Limits on how often one caller may ask."""

import math
import time
from collections import Counter
from collections.abc import Hashable

from starlette.exceptions import HTTPException


class RateLimit:
    """At most `most` for each key in a window of `seconds`. For the event loop's thread alone."""

    def __init__(self, most: int, seconds: int) -> None:
        self.most, self.seconds = most, seconds
        self._counts: Counter[Hashable] = Counter()
        self._end = 0.0

    def count_left(self, key: Hashable) -> int:
        """How many more this key may have in the present window."""
        if (now := time.monotonic()) >= self._end:
            self._counts, self._end = Counter(), now + self.seconds
        return max(self.most - self._counts[key], 0)

    def spend(self, key: Hashable) -> bool:
        """Count one, and tell whether it is within the limit."""
        left = self.count_left(key)
        self._counts[key] += 1
        return left > 0

    @property
    def seconds_left(self) -> int:
        """Until the next window."""
        return max(math.ceil(self._end - time.monotonic()), 1)


def spend_or_refuse(limit: RateLimit, key: Hashable, things: str) -> None:
    """Count one, and raise a 429 if it is past the limit."""
    if not limit.spend(key):
        detail = f"That is more than {limit.most:,} {things} in {limit.seconds} seconds."
        raise HTTPException(429, detail, {"Retry-After": str(limit.seconds_left)})
