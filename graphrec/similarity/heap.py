"""The best few of a stream of scores, for use inside kernels.

A heap is two arrays of equal length, `scores` and `ties`, of which `size` entries are in use. The
worst entry is first. Among equal rounded scores, the lower tie is better. A heap knows its k-th
best at every moment, which suits costly scores; for many cheap ones, `shortlist` is faster.
"""

import numpy as np
from numpy.typing import NDArray

from graphrec.similarity.compiling import jit
from graphrec.similarity.ties import DROPPED_BITS, HALF

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]


@jit(nogil=True)
def key(score: float) -> float:
    """`ties.rounded` for one number."""
    bits = np.float64(score).view(np.int64)
    return np.int64(((bits + HALF) >> DROPPED_BITS) << DROPPED_BITS).view(np.float64)


@jit(nogil=True)
def _worse(score: float, tie: int, other_score: float, other_tie: int) -> bool:
    mine, other = key(score), key(other_score)
    return (mine < other) | ((mine == other) & (tie > other_tie))


@jit(nogil=True)
def _sink(scores: Floats, ties: Integers, size: int, score: float, tie: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _worse(scores[child + 1], ties[child + 1], scores[child], ties[child])
        if not _worse(scores[child], ties[child], score, tie):
            break
        scores[at], ties[at] = scores[child], ties[child]
        at, child = child, 2 * child + 1
    scores[at], ties[at] = score, tie


@jit(nogil=True)
def offer(scores: Floats, ties: Integers, size: int, score: float, tie: int) -> int:
    """Keep an entry if it is among the best so far. Returns the new size."""
    if size == len(scores):
        if size > 0 and _worse(scores[0], ties[0], score, tie):
            _sink(scores, ties, size, score, tie)
        return size
    at = size
    while at > 0 and _worse(score, tie, scores[(at - 1) >> 1], ties[(at - 1) >> 1]):
        parent = (at - 1) >> 1
        scores[at], ties[at] = scores[parent], ties[parent]
        at = parent
    scores[at], ties[at] = score, tie
    return size + 1
