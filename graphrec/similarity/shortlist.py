"""The best few of a stream of scores, for use inside kernels.

A kernel appends to a shortlist's scores and ties, and calls `keep_best` whenever they fill up.
Among equal rounded scores the lower tie is better; ties are distinct. Unlike a heap, this costs no
mispredicted branch for each entry.
"""

import numpy as np

from graphrec.similarity.compiling import Compiler, jit
from graphrec.similarity.ties import DROPPED_BITS, HALF

kernel: Compiler = jit(nogil=True, error_model="numpy")
# For a step that allocates nothing. Counting references to its arrays would make threads contend.
step: Compiler = jit(_nrt=False, error_model="numpy")

Shortlist = tuple[np.ndarray, np.ndarray, np.ndarray]  # scores, ties and room to work in

_LARGEST = 2**63 - 1


def new_shortlist(room: int) -> Shortlist:
    return np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64)


@kernel
def key(score: float) -> np.int64:
    """A whole number that is ordered as `ties.rounded` is."""
    size = (np.float64(abs(score)).view(np.int64) + HALF) >> DROPPED_BITS
    return size if score >= 0 else -size


@step
def _kth_largest(values: np.ndarray, size: int, k: int) -> int:
    """By bisection, as counting is vectorised and partitioning is not."""
    low, high = _LARGEST, -_LARGEST
    for at in range(size):
        low, high = min(low, values[at]), max(high, values[at])
    while low < high:
        middle = high - ((high - low) >> 1)
        count, above, below = 0, high, low
        for at in range(size):
            value = values[at]
            count += value >= middle
            above = min(above, value if value >= middle else _LARGEST)
            below = max(below, value if value < middle else -_LARGEST)
        if count == k:
            return above
        low, high = (above, high) if count > k else (low, below)
    return low


@step
def keep_best(shortlist: Shortlist, size: int, k: int, floor: float) -> tuple[int, float]:
    """Move the best k of `size` entries to the front, for k above 0.

    Returns the new size and floor. No score at or below the floor can be among the best k.
    """
    if size <= k:
        return size, floor
    scores, ties, spare = shortlist
    for at in range(size):
        spare[at] = key(scores[at])
    last_key = _kth_largest(spare, size, k)
    better = tied = np.int64(0)
    for at in range(size):
        mine = spare[at]
        spare[np.uint64(tied)] = -ties[at]
        tied += mine == last_key
        better += mine > last_key
    last_tie = -_kth_largest(spare, tied, k - better)
    kept = 0
    for at in range(size):
        score, tie = scores[at], ties[at]
        scores[np.uint64(kept)], ties[np.uint64(kept)] = score, tie
        kept += key(score) + (tie <= last_tie) > last_key
    below = np.int64(abs(last_key - 1) << DROPPED_BITS).view(np.float64)
    return k, max(floor, below if last_key > 0 else -below)


@kernel
def sort_best_first(shortlist: Shortlist, size: int) -> np.ndarray:
    """The positions of the first `size` entries, best first. It needs room for 3 × size."""
    scores, ties, spare = shortlist
    source, target = size, 2 * size
    for at in range(size):
        spare[at], spare[source + at] = key(scores[at]), at
    runs = 1
    while runs < size:
        runs *= 2
    # Two runs differ in length by at most one, so they can be merged from both ends at once, with
    # no test for the end of either. Neither end waits for the other.
    while runs > 1:
        for pair in range(0, runs, 2):
            start, middle = pair * size // runs, (pair + 1) * size // runs
            end = (pair + 2) * size // runs
            left, right = source + start, source + middle
            last_left, last_right = right - 1, source + end - 1
            for done in range((end - start) // 2):
                one, other = spare[np.uint64(left)], spare[np.uint64(right)]
                ahead = _is_ahead(spare, ties, one, other)
                spare[np.uint64(target + start + done)] = one if ahead else other
                left, right = left + ahead, right + 1 - ahead
                one, other = spare[np.uint64(last_left)], spare[np.uint64(last_right)]
                ahead = _is_ahead(spare, ties, one, other)
                spare[np.uint64(target + end - 1 - done)] = other if ahead else one
                last_left, last_right = last_left - 1 + ahead, last_right - ahead
            if (end - start) % 2:
                spare[target + (start + end) // 2] = spare[left if left <= last_left else right]
        source, target, runs = target, source, runs // 2
    return spare[source : source + size]


@step
def _is_ahead(keys: np.ndarray, ties: np.ndarray, one: int, other: int) -> int:
    mine, theirs = np.uint64(one), np.uint64(other)
    return int(keys[mine] + (ties[mine] < ties[theirs]) > keys[theirs])
