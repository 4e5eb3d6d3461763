"""EASE's weights between items, of which only each row's largest are ever held."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.sparse import csr_array, vstack

from graphrec.runtime.blocks import row_blocks, run_blocks
from graphrec.runtime.threads import one_thread
from graphrec.similarity.compiling import kernel
from graphrec.similarity.csr import from_top_k
from graphrec.similarity.heap import push

_LANES = 64  # items whose rows are worked out side by side
_BLOCK = 16 * _LANES


def bytes_needed(side: int) -> float:
    """The memory that `ridge_weights` takes, where `side` is the matrix's shorter side."""
    return 4.0 * side * (side + 4 * _BLOCK)


def ridge_weights(matrix: csr_array, ridge: float, gains: NDArray, k: int) -> csr_array:
    """items × items from users × items: each row's weight in predicting every other item.

    Each predicted item is multiplied by its gain, and each row keeps its k largest above 0. With
    fewer users than items, the users' Gram matrix is inverted instead (the dual form).
    """
    columns = csr_array(matrix.T, dtype=np.float32)
    count = columns.shape[0]
    blocks, k = row_blocks(count, _BLOCK), min(k, count)
    if count <= columns.shape[1]:
        inverse = _invert_gram(columns, ridge)
        shared = inverse, (-gains / inverse.diagonal()).astype(np.float32), k
        parts = run_blocks(_solve_primal, shared, blocks, "Solving EASE")
    else:
        inverse = _invert_gram(csr_array(columns.T), ridge)
        leverages = _leverages(inverse, columns.indptr, columns.indices, columns.data)
        dual = inverse, columns, (gains / np.maximum(1 - leverages, 1e-6)).astype(np.float32), k
        parts = run_blocks(_solve_dual, dual, blocks, "Solving EASE")
    return csr_array(vstack(list(parts), format="csr"))


def _invert_gram(rows: csr_array, ridge: float) -> NDArray:
    """(rows · rowsᵀ + ridge · I)⁻¹, in the memory of one such matrix."""
    count, transposed = rows.shape[0], rows.T.tocsr()
    gram = np.empty((count, count), np.float32)
    for block in row_blocks(count, _BLOCK):
        (rows[block] @ transposed).toarray(out=gram[block])
    # The floor keeps single precision from finding the matrix singular.
    gram[np.diag_indices(count)] += np.maximum(ridge, 1e-4 * gram.diagonal())
    with one_thread():
        factor, _ = lapack.spotrf(gram.T, overwrite_a=True, clean=False)
        inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    _mirror(inverse)
    return inverse


def _solve_primal(shared: tuple[NDArray, NDArray, int], block: slice) -> csr_array:
    inverse, gains, k = shared
    values, items = _largest_in_rows(inverse, gains, block.start, block.stop, k)
    return from_top_k(values, items, len(gains))


def _solve_dual(shared: tuple[NDArray, csr_array, NDArray, int], block: slice) -> csr_array:
    inverse, columns, gains, k = shared
    parts = columns.indptr, columns.indices, columns.data
    values, items = _largest_products(inverse, *parts, gains, block.start, block.stop, k)
    return from_top_k(values, items, len(gains))


@kernel
def _mirror(lower: NDArray) -> None:
    """Copy the lower triangle to the upper, in strips that stay in the cache."""
    for first in range(0, len(lower), _LANES):
        for column in range(first, len(lower)):
            for row in range(first, min(first + _LANES, column)):
                lower[row, column] = lower[column, row]


@kernel
def _leverages(inverse: NDArray, indptr: NDArray, users: NDArray, values: NDArray) -> NDArray:
    """xᵀ · inverse · x for each item's vector x of users."""
    leverages = np.zeros(len(indptr) - 1)
    for item in range(len(leverages)):
        for one in range(indptr[item], indptr[item + 1]):
            for other in range(indptr[item], indptr[item + 1]):
                leverages[item] += values[one] * values[other] * inverse[users[one], users[other]]
    return leverages


@kernel
def _largest_in_rows(
    inverse: NDArray, gains: NDArray, first: int, stop: int, k: int
) -> tuple[NDArray, NDArray]:
    """For rows `first` to `stop` of inverse × gains, the k largest off the diagonal and where."""
    best, items = np.zeros((stop - first, k)), np.zeros((stop - first, k), np.int32)
    for row in range(stop - first):
        size, floor = 0, 0.0
        for item in range(len(gains)):
            value = np.float64(inverse[first + row, item] * gains[item])
            if value > floor and item != first + row:
                size = push(best[row], items[row], size, value, item)
                floor = best[row, 0] if size == k else 0.0
    return best, items


@kernel
def _largest_products(
    inverse: NDArray,
    indptr: NDArray,
    users: NDArray,
    values: NDArray,
    gains: NDArray,
    first: int,
    stop: int,
    k: int,
) -> tuple[NDArray, NDArray]:
    """As `_largest_in_rows`, of Xᵀ · inverse · X × gains, where Xᵀ comes as CSR arrays."""
    best, items = np.zeros((stop - first, k)), np.zeros((stop - first, k), np.int32)
    sizes = np.zeros(stop - first, np.int64)
    sums = np.empty(_LANES, np.float32)
    for tile in range(first, stop, _LANES):
        across = np.zeros((_LANES, len(inverse)), np.float32)
        for lane in range(min(_LANES, stop - tile)):
            for at in range(indptr[tile + lane], indptr[tile + lane + 1]):
                weight, source, target = values[at], inverse[users[at]], across[lane]
                for user in range(len(inverse)):
                    target[user] += weight * source[user]
        solved, floors = np.ascontiguousarray(across.T), np.zeros(_LANES, np.float32)
        for item in range(len(gains)):
            sums[:] = 0
            for at in range(indptr[item], indptr[item + 1]):
                weight, listener = values[at] * gains[item], np.uint32(users[at])
                for lane in range(_LANES):
                    sums[lane] += weight * solved[listener, lane]
            above = 0
            for lane in range(_LANES):
                above += sums[lane] > floors[lane]
            for lane in range(_LANES if above else 0):
                if sums[lane] > floors[lane] and item != tile + lane:
                    row, value = tile + lane - first, np.float64(sums[lane])
                    sizes[row] = push(best[row], items[row], sizes[row], value, item)
                    floors[lane] = best[row, 0] if sizes[row] == k else 0
    return best, items
