"""A matrix laid out for finding each row's nearest rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphrec.similarity.lanes import LANES, unsigned

# Places are scanned a tile at a time; a tile's sums stay in the fastest cache.
TILE = 16 * LANES
# In a binary matrix, a column held by one row in this many is quicker to add as a bitmap.
BITMAP_SHARE = 100


class Index(NamedTuple):
    """Rows are given places in order of size, so that a place bounds every later similarity."""

    row_starts: np.ndarray
    row_columns: np.ndarray
    column_starts: np.ndarray
    column_places: np.ndarray  # ascending within a column
    bitmap_of: np.ndarray  # by column, for those that have one
    bitmaps: np.ndarray
    row_at: np.ndarray  # by place
    place_of: np.ndarray  # by row
    asker_size: np.ndarray  # by row: (u·u)^alpha
    other_size: np.ndarray  # by place, ascending: (v·v)^(1 - alpha)
    work: np.ndarray  # by row: the entries in all its columns
    shrink: float


class Layout(NamedTuple):
    arrays: Index
    values: tuple[np.ndarray, np.ndarray] | None  # by row and by column; None if all are 1
    sum_types: tuple[type, ...]
    sum_type_of: np.ndarray  # by row: the first of sum_types that holds its dot products exactly


def lay_out(matrix: csr_array, squares: np.ndarray, alpha: float, shrink: float) -> Layout:
    """`matrix` is canonical and has no stored zero; `squares` holds each row's u·u."""
    other_size = squares ** (1 - alpha)
    row_at = np.argsort(other_size, kind="stable").astype(np.uint32)
    place_of = np.empty_like(row_at)
    place_of[row_at] = np.arange(len(row_at))
    binary = bool((matrix.data == 1).all())
    whole = binary or _holds_counts(matrix.data)
    data = matrix.data.astype(bool if binary else np.uint32 if whole else np.float64, copy=False)
    by_row = csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
    by_column = by_row[row_at].tocsc()
    lengths = np.diff(by_column.indptr)
    popular = np.flatnonzero((lengths * float(BITMAP_SHARE) > padded(len(row_at))) & binary)
    bitmap_of = np.zeros(len(lengths), np.uint32)
    bitmap_of[popular] = np.arange(len(popular))
    bitmaps = np.empty((len(popular), padded(len(row_at)) // LANES), np.int64)
    for bitmap, column in zip(bitmaps, popular, strict=True):
        held = np.zeros(padded(len(row_at)), bool)
        held[by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]] = True
        bitmap[:] = np.packbits(held, bitorder="little").view(np.int64)
    index = Index(
        unsigned(matrix.indptr),
        unsigned(matrix.indices),
        unsigned(by_column.indptr),
        unsigned(by_column.indices),
        bitmap_of,
        bitmaps,
        row_at,
        place_of,
        squares**alpha,
        other_size[row_at],
        row_sums(matrix, lengths[matrix.indices], np.int64),
        float(shrink),
    )
    if binary:
        narrow = (squares >= 2**8 - 1).astype(np.int8) + (squares >= 2**16 - 1)
        return Layout(index, None, (np.uint8, np.uint16, np.uint32), narrow)
    # No dot product exceeds the product of the two norms.
    wide = (np.sqrt(squares) * np.sqrt(squares.max()) >= 2**32 - 2) | (not whole)
    return Layout(index, (data, by_column.data), (np.uint32, np.float64), wide.astype(np.int8))


def padded(count: int) -> int:
    return -(-count // TILE) * TILE


def row_sums(matrix: csr_array, entries: np.ndarray, dtype: type) -> np.ndarray:
    sums, filled = np.zeros(matrix.shape[0], dtype), np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(entries, matrix.indptr[:-1][filled], dtype=dtype)
    return sums


def _holds_counts(data: np.ndarray) -> bool:
    return bool(data.min() > 0 and float(data.max()) < 2**32 and (data == np.trunc(data)).all())
