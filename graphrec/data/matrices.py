"""Frames of ids as sparse matrices."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.categorical import ColumnVocabulary
from graphrec.runtime.blocks import row_blocks, run_on_threads

_ROWS_A_BLOCK = 1_000_000
_UNKNOWN = 2**63 - 1  # the key of a row with an unknown id


def binary(matrix: csr_array) -> csr_array:
    """A matrix with ones for its entries. It shares their indices."""
    return csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)


def matrix(frame: pl.DataFrame, rows: ColumnVocabulary, columns: ColumnVocabulary) -> csr_array:
    """From a row column, a column column and perhaps one of values, none null or negative.

    Unknown ids are left out, and the values of a repeated pair are added up.
    """
    if frame.height > _ROWS_A_BLOCK and frame.width > 2 and frame.dtypes[2].is_integer():
        bits = int(frame.to_series(2).max()).bit_length()  # type: ignore[arg-type]
        if len(rows) << len(columns).bit_length() << bits < _UNKNOWN:
            return _sort_counts(frame, rows, columns, bits)
    row, column = rows.encode(frame.to_series(0)), columns.encode(frame.to_series(1))
    values = frame[:, 2].cast(pl.Float64).to_numpy() if frame.width > 2 else np.ones(frame.height)
    known = (row >= 0) & (column >= 0)
    if not known.all():
        row, column, values = row[known], column[known], values[known]
    return csr_array((values, (row, column)), shape=(len(rows), len(columns)))


def _sort_counts(
    frame: pl.DataFrame, rows: ColumnVocabulary, columns: ColumnVocabulary, bits: int
) -> csr_array:
    """`matrix` for counts of so many bits, with less copying than SciPy needs.

    A row, a column and a count are packed into one key, and the keys are sorted in place.
    """
    width = len(columns).bit_length()

    def pack(keys: NDArray, block: slice) -> None:
        part = frame[block]
        row, column = rows.encode(part.to_series(0)), columns.encode(part.to_series(1))
        counts = part.to_series(2).cast(pl.Int64).to_numpy()
        keys[block] = (row.astype(np.int64) << width | column) << bits | counts
        keys[block][(row < 0) | (column < 0)] = _UNKNOWN

    def unpack(keys: NDArray, block: slice) -> None:
        indices[block] = keys[block] >> bits & (1 << width) - 1
        keys.view(np.float64)[block] = keys[block] & (1 << bits) - 1

    keys = np.empty(frame.height, np.int64)
    list(run_on_threads(pack, keys, row_blocks(len(keys), _ROWS_A_BLOCK)))
    keys.sort()
    starts = keys.searchsorted(np.arange(len(rows) + 1) << width << bits).astype(np.int32)
    keys, indices = keys[: starts[-1]], np.empty(starts[-1], np.int32)
    list(run_on_threads(unpack, keys, row_blocks(len(keys), _ROWS_A_BLOCK)))
    found = csr_array((keys.view(np.float64), indices, starts), shape=(len(rows), len(columns)))
    found.sum_duplicates()
    return found
