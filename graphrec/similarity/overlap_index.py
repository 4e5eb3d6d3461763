"""A matrix laid out for finding each row's nearest rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphrec.similarity.lanes import LANES, prefetch, unsigned
from graphrec.similarity.shortlist import kernel

Values = tuple[np.ndarray, np.ndarray] | None  # by row and by column; None if all are 1

# Places are scanned a tile at a time; a tile's sums stay in the fastest cache.
TILE = 16 * LANES
# In a binary matrix, a column held by one row in this many is quicker to add as a bitmap.
BITMAP_SHARE = 100
_AHEAD = 16  # entries between a prefetch and its use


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
    values: Values
    sum_types: tuple[type, ...]
    sum_type_of: np.ndarray  # by row: the first of sum_types that holds its dot products exactly


def lay_out(matrix: csr_array, squares: np.ndarray, alpha: float, shrink: float) -> Layout:
    """`matrix` is canonical, with no stored zero, and boolean if binary. `squares` is each u·u."""
    other_size = squares ** (1 - alpha)
    row_at = np.argsort(other_size, kind="stable").astype(np.uint32)
    place_of = np.empty_like(row_at)
    place_of[row_at] = np.arange(len(row_at))

    whole = matrix.dtype == bool or _holds_counts(matrix.data)
    values = None
    if matrix.dtype != bool:
        by_row = np.require(matrix.data, np.uint32 if whole else np.float64, ["C", "W"])
        values = by_row, np.empty_like(by_row)
    rows = unsigned(matrix.indptr), unsigned(matrix.indices)
    columns = np.zeros(matrix.shape[1] + 2, np.uint32), np.empty(matrix.nnz, np.uint32)
    work = np.zeros(len(row_at), np.int64)
    _transpose(rows, row_at, values, columns, work)
    bitmaps = _bitmaps(*columns, padded(len(row_at)), wanted=values is None)
    sizes = squares**alpha, other_size[row_at]
    index = Index(*rows, *columns, *bitmaps, row_at, place_of, *sizes, work, float(shrink))

    if values is None:
        width = (squares >= 2**8 - 1).astype(np.int8) + (squares >= 2**16 - 1)
        return Layout(index, None, (np.uint8, np.uint16, np.uint32), width)
    # No dot product exceeds the product of the two norms.
    wide = (np.sqrt(squares) * np.sqrt(squares.max()) >= 2**32 - 2) | (not whole)
    return Layout(index, values, (np.uint32, np.float64), wide.astype(np.int8))


def padded(count: int) -> int:
    return -(-count // TILE) * TILE


@kernel
def _transpose(
    rows: tuple[np.ndarray, np.ndarray],
    row_at: np.ndarray,
    values: Values,
    columns: tuple[np.ndarray, np.ndarray],
    work: np.ndarray,
) -> None:
    """Fill `columns`, `values[1]` and `work`. Column c is counted at c + 2 and filled at c + 1."""
    (row_starts, row_columns), (starts, places) = rows, columns
    for column in row_columns:
        starts[column + 2] += 1
    for row in range(len(work)):
        for entry in range(row_starts[row], row_starts[row + 1]):
            work[row] += starts[row_columns[entry] + 2]
    for column in range(1, len(starts)):
        starts[column] += starts[column - 1]
    for place in range(len(row_at)):
        for entry in range(row_starts[row_at[place]], row_starts[row_at[place] + 1]):
            if entry + 2 * _AHEAD < len(row_columns):
                prefetch(starts, row_columns[entry + 2 * _AHEAD])
                prefetch(places, starts[row_columns[entry + _AHEAD] + 1])
            at = starts[row_columns[entry] + 1]
            starts[row_columns[entry] + 1] = at + 1
            places[at] = place
            if values is not None:
                values[1][at] = values[0][entry]


def _bitmaps(
    starts: np.ndarray, places: np.ndarray, width: int, wanted: bool
) -> tuple[np.ndarray, np.ndarray]:
    popular = np.flatnonzero((np.diff(starts) * float(BITMAP_SHARE) > width) & wanted)
    bitmap_of = np.zeros(len(starts), np.uint32)
    bitmap_of[popular] = np.arange(len(popular))
    bitmaps = np.empty((len(popular), width // LANES), np.int64)
    for bitmap, column in zip(bitmaps, popular, strict=True):
        held = np.zeros(width, bool)
        held[places[starts[column] : starts[column + 1]]] = True
        bitmap[:] = np.packbits(held, bitorder="little").view(np.int64)
    return bitmap_of, bitmaps


def _holds_counts(data: np.ndarray) -> bool:
    return bool(data.min() > 0 and float(data.max()) < 2**32 and (data == np.trunc(data)).all())
