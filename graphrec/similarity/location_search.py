"""What the neighbour searches by location share: taste as a second factor, and the best so far.

A candidate's score is their location similarity times their `weight`: the cosine of the two users'
tastes, or 1 without taste. Their shortlist tie has their row in its low 32 bits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.runtime import memory
from graphrec.runtime.blocks import row_blocks, run_blocks
from graphrec.similarity.compiling import kernel
from graphrec.similarity.csr import CsrArrays, from_top_k, to_arrays
from graphrec.similarity.shortlist import Shortlist, keep_best, new_shortlist, sort_key

Taste = tuple[csr_array, float, float]  # users × items, alpha and shrink, as `nearest` takes them
# What a candidate has to beat: the shortlist's floor, and the sort key and tie of its k-th best.
Threshold = tuple[float, int, int]
NO_THRESHOLD: Threshold = (0.0, -1, 0)
BATCH = 32  # candidates that may be appended at once, beyond 2k


class TasteIndex(NamedTuple):
    """What `fill_cosines` needs for the asymmetric cosine between users."""

    items: CsrArrays  # users × items
    listeners: CsrArrays  # items × users
    query_norms: NDArray  # (u·u)^alpha
    other_norms: NDArray  # (v·v)^(1 - alpha)
    shrink: float


def index_taste(taste: Taste | None, rows: NDArray) -> TasteIndex | None:
    """The index of `taste`, if there is any, with its users in the order of `rows`."""
    if taste is None:
        return None
    vectors, alpha, shrink = taste[0][rows], *taste[1:]
    squares = vectors.power(2).sum(axis=1).astype(np.float64)
    squares[squares == 0] = 1
    norms = squares**alpha, squares ** (1 - alpha)
    return TasteIndex(to_arrays(vectors), to_arrays(vectors.T), *norms, float(shrink))


@kernel
def fill_cosines(taste: TasteIndex, user: int, weights: NDArray) -> None:
    """Write the cosine between `user` and every user into `weights`."""
    items, listeners, other_norms = taste.items, taste.listeners, taste.other_norms
    weights[:] = 0
    for entry in range(items.indptr[user], items.indptr[user + 1]):
        item, plays = items.indices[entry], items.data[entry]
        for other in range(listeners.indptr[item], listeners.indptr[item + 1]):
            weights[listeners.indices[other]] += plays * listeners.data[other]
    norm, shrink = taste.query_norms[user], taste.shrink
    for other in range(len(weights)):
        weights[other] /= norm * other_norms[other] + shrink


@kernel
def beats(threshold: Threshold, score: float, tie: int) -> bool:
    """Whether a candidate with this score and tie can still be among the best k."""
    floor, last_key, last_tie = threshold
    return (score > floor) & ((sort_key(score) > last_key) | (tie < last_tie))


@kernel
def prune(shortlist: Shortlist, size: int, k: int, threshold: Threshold) -> tuple[int, Threshold]:
    """Keep the best k of more than k entries. Returns the new size and threshold."""
    scores, ties, _ = shortlist
    size, floor = keep_best(shortlist, size, k, threshold[0])
    last_key, last_tie = sort_key(scores[0]), 0
    for at in range(size):
        last_key = min(last_key, sort_key(scores[at]))
    for at in range(size):
        last_tie = max(last_tie, ties[at] if sort_key(scores[at]) == last_key else 0)
    return size, (floor, last_key, last_tie)


@kernel
def add_unplaced(
    shortlist: Shortlist,
    size: int,
    k: int,
    threshold: Threshold,
    weights: NDArray,
    rows: NDArray,
    similarity: float,
) -> int:
    """Shortlist the users with no location, who all get one `similarity`. Returns the new size."""
    scores, ties, _ = shortlist
    for other in range(len(rows)):
        if weights[other] * similarity > threshold[0]:
            scores[size], ties[size] = weights[other] * similarity, rows[other]
            size += 1
            if size > 2 * k:
                size, threshold = prune(shortlist, size, k, threshold)
    return size


@kernel
def write_best(shortlist: Shortlist, size: int, scores: NDArray, neighbours: NDArray) -> None:
    """Write the shortlist's best into one user's `scores` and `neighbours`, in no set order."""
    size, _ = keep_best(shortlist, size, len(scores), 0.0)
    for at in range(size):
        scores[at], neighbours[at] = shortlist[0][at], shortlist[1][at] & 0xFFFFFFFF


def run_search(
    search: Callable[..., None], shared: tuple, rows: NDArray, located: int, k: int
) -> csr_array:
    """users × users: each located user's k nearest, found in blocks.

    A search orders the users in its own way, the `located` ones first, and `rows` maps that order
    to their rows. A block calls `search(*shared, first_user, shortlist, scores, neighbours)`.
    """
    count, k = len(rows), min(k, len(rows))
    memory.require(40.0 * located * k, f"Keeping {k:,} neighbours each", "Lower `neighbours`.")
    job = search, shared, count, k
    parts = run_blocks(_search_block, job, row_blocks(located, 512), "Comparing places")
    return vstack([*parts, csr_array((count - located, count))], format="csr")[np.argsort(rows)]


def _search_block(job: tuple[Callable[..., None], tuple, int, int], block: slice) -> csr_array:
    search, shared, count, k = job
    shape = block.stop - block.start, k
    scores, neighbours = np.zeros(shape), np.zeros(shape, np.int32)
    search(*shared, block.start, new_shortlist(2 * k + BATCH), scores, neighbours)
    return from_top_k(scores, neighbours, count)
