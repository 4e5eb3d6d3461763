"""A min-heap that keeps the best k of a stream of scores, for use inside kernels.

It is two arrays of length k, `scores` and `ties`, of which `size` entries are in use. The worst is
first. Entries are ordered as in a `shortlist`, which is quicker for many cheap scores; a heap knows
its k-th best at every moment, which suits costly ones.
"""

from numpy.typing import NDArray

from graphrec.similarity.compiling import kernel
from graphrec.similarity.shortlist import sort_key


@kernel
def _is_worse(score: float, tie: int, other_score: float, other_tie: int) -> bool:
    mine, other = sort_key(score), sort_key(other_score)
    return (mine < other) | ((mine == other) & (tie > other_tie))


@kernel
def _replace_worst(scores: NDArray, ties: NDArray, size: int, score: float, tie: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _is_worse(scores[child + 1], ties[child + 1], scores[child], ties[child])
        if not _is_worse(scores[child], ties[child], score, tie):
            break
        scores[at], ties[at] = scores[child], ties[child]
        at, child = child, 2 * child + 1
    scores[at], ties[at] = score, tie


@kernel
def push(scores: NDArray, ties: NDArray, size: int, score: float, tie: int) -> int:
    """Keep an entry if it is among the best so far. Returns the new size."""
    if size == len(scores):
        if size > 0 and _is_worse(scores[0], ties[0], score, tie):
            _replace_worst(scores, ties, size, score, tie)
        return size
    at = size
    while at > 0 and _is_worse(score, tie, scores[(at - 1) >> 1], ties[(at - 1) >> 1]):
        parent = (at - 1) >> 1
        scores[at], ties[at] = scores[parent], ties[parent]
        at = parent
    scores[at], ties[at] = score, tie
    return size + 1
