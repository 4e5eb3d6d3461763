"""What the searches by place share: taste as a second factor, and keeping the best so far."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.runtime import memory
from graphrec.runtime.blocks import row_blocks, run_blocks
from graphrec.similarity.shortlist import Shortlist, keep_best, kernel, key, new_shortlist

# What gets onto a shortlist: a score above the floor that, if its key is the last one kept, also
# has a lower tie.
Bar = tuple[float, int, int]
OPEN: Bar = (0.0, -1, 0)
# A shortlist has room for 2k entries and this many more.
BATCH = 32


class Rows(NamedTuple):
    starts: NDArray
    columns: NDArray
    values: NDArray

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        matrix = csr_array(matrix)
        starts, columns = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)
        return cls(starts, columns, matrix.data.astype(np.float64))


class Tastes(NamedTuple):
    """An asymmetric cosine, laid out for `weigh`."""

    items: Rows
    listeners: Rows
    as_asker: NDArray
    as_other: NDArray
    shrink: float

    @classmethod
    def of(cls, vectors: csr_array, alpha: float, shrink: float) -> "Tastes":
        squares = vectors.power(2).sum(axis=1).astype(np.float64)
        squares[squares == 0] = 1
        sizes = squares**alpha, squares ** (1 - alpha)
        return cls(Rows.of(vectors), Rows.of(vectors.T), *sizes, float(shrink))


@kernel
def weigh(tastes: Tastes, asker: int, weights: NDArray) -> None:
    """Write the asker's similarity to everyone."""
    items, listeners, as_other = tastes.items, tastes.listeners, tastes.as_other
    weights[:] = 0
    for entry in range(items.starts[asker], items.starts[asker + 1]):
        item, plays = items.columns[entry], items.values[entry]
        for other in range(listeners.starts[item], listeners.starts[item + 1]):
            weights[listeners.columns[other]] += plays * listeners.values[other]
    size, shrink = tastes.as_asker[asker], tastes.shrink
    for other in range(len(weights)):
        weights[other] /= size * as_other[other] + shrink


@kernel
def clears(bar: Bar, score: float, tie: int) -> bool:
    floor, last_key, last_tie = bar
    return (score > floor) & ((key(score) > last_key) | (tie < last_tie))


@kernel
def cut(shortlist: Shortlist, size: int, k: int, bar: Bar) -> tuple[int, Bar]:
    """Keep the best k of more than k entries, and raise the bar to the last of them."""
    scores, ties, _ = shortlist
    size, floor = keep_best(shortlist, size, k, bar[0])
    last_key, last_tie = key(scores[0]), 0
    for at in range(size):
        last_key = min(last_key, key(scores[at]))
    for at in range(size):
        last_tie = max(last_tie, ties[at] if key(scores[at]) == last_key else 0)
    return size, (floor, last_key, last_tie)


@kernel
def finish(shortlist: Shortlist, size: int, scores: NDArray, columns: NDArray) -> None:
    """Write the best. A tie holds the other user's row in its low 32 bits."""
    size, _ = keep_best(shortlist, size, len(scores), 0.0)
    for at in range(size):
        scores[at], columns[at] = shortlist[0][at], shortlist[1][at] & 0xFFFFFFFF


@kernel
def add_unplaced(
    shortlist: Shortlist, size: int, k: int, bar: Bar, weights: NDArray, rows: NDArray, each: float
) -> int:
    """Offer the users in `rows`, who have no place and so all share one factor."""
    scores, ties, _ = shortlist
    for other in range(len(rows)):
        if weights[other] * each > bar[0]:
            scores[size], ties[size] = weights[other] * each, rows[other]
            size += 1
            if size > 2 * k:
                size, bar = cut(shortlist, size, k, bar)
    return size


def search(
    find: Callable[..., None], shared: tuple, rows: NDArray, askers: int, k: int
) -> csr_array:
    """users × users. A search has the users in an order of its own, and `rows` are their true ones.

    The first `askers` get neighbours, from `find(*shared, first, shortlist, scores, columns)`.
    """
    count, k = len(rows), min(k, len(rows))
    memory.require(40.0 * askers * k, f"Keeping {k:,} neighbours each", "Lower `neighbours`.")
    job = find, shared, count, k
    parts = run_blocks(_search_block, job, row_blocks(askers, 512), "Comparing places")
    return vstack([*parts, csr_array((count - askers, count))], format="csr")[np.argsort(rows)]


def _search_block(job: tuple[Callable[..., None], tuple, int, int], block: slice) -> csr_array:
    find, shared, count, k = job
    height = block.stop - block.start
    scores, columns = np.zeros((height, k)), np.zeros((height, k), np.int32)
    find(*shared, block.start, new_shortlist(2 * k + BATCH), scores, columns)
    starts = np.arange(height + 1, dtype=np.int32) * k
    found = csr_array((scores.ravel(), columns.ravel(), starts), (height, count))
    found.eliminate_zeros()
    found.sort_indices()
    return found
