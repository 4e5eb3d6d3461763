"""What the searches by place share: taste as a second factor, and the form of their answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec import memory
from graphrec.blocks import row_blocks, run_blocks

# A score this far below another can still round to a tie with it.
NEARLY = 1 - 1e-9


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


@njit(nogil=True, cache=True, error_model="numpy")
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


def search(
    kernel: Callable[..., None], shared: tuple, askers: int, count: int, k: int
) -> csr_array:
    """askers × count. `kernel(*shared, first asker, scores, ties)` fills a heap for each row.

    A tie holds the other's row in its low 32 bits.
    """
    k = min(k, count)
    memory.require(40.0 * askers * k, f"Keeping {k:,} neighbours each", "Lower `neighbours`.")
    job = kernel, shared, count, k
    parts = run_blocks(_search_block, job, row_blocks(askers, 512), "Comparing places")
    return vstack([csr_array((0, count)), *parts], format="csr")


def _search_block(job: tuple[Callable[..., None], tuple, int, int], block: slice) -> csr_array:
    kernel, shared, count, k = job
    height = block.stop - block.start
    scores, ties = np.zeros((height, k)), np.zeros((height, k), np.int64)
    kernel(*shared, block.start, scores, ties)
    starts = np.arange(height + 1, dtype=np.int32) * k
    found = csr_array((scores.ravel(), ties.astype(np.int32).ravel(), starts), (height, count))
    found.eliminate_zeros()
    found.sort_indices()
    return found
