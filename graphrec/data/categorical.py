"""Long columns of ids, handled by their categorical codes and not as strings."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.data.vocabulary import Vocabulary

_ROWS_AT_ONCE = 100_000  # few enough to stay in the processor's cache


class ColumnVocabulary(Vocabulary):
    """A vocabulary that also finds the rows of a whole categorical column."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """The distinct ids of a categorical column. Polars sorts them as Python does."""
        distinct = distinct_ids(column)
        ordered = distinct.gather(distinct.cast(str).arg_sort())
        vocabulary = cls(ordered.cast(str).to_list())
        vocabulary._column = ordered
        return vocabulary

    @cached_property
    def _column(self) -> pl.Series:
        return pl.Series(self.ids, dtype=pl.Categorical)

    def encode(self, column: pl.Series) -> NDArray:
        """The row of each cell of a categorical column, with -1 for a null or an unknown id."""
        known = self._column.to_physical().to_numpy()
        codes = column.to_physical()
        size = max(int(known.max(initial=0)), int(codes.max() or 0)) + 1  # type: ignore[arg-type]
        row_of_code = np.full(size, -1, np.int32)
        row_of_code[known] = np.arange(len(self))
        return pl.Series(row_of_code).gather(codes).fill_null(-1).to_numpy()

    def rows_of(self, others: "ColumnVocabulary") -> NDArray:
        """The rows here of another vocabulary's ids, with -1 for an unknown one."""
        return self.encode(others._column)


def count_codes(chunks: Iterable[NDArray], size: int) -> NDArray:
    """`np.bincount` for chunks of codes below `size`, without its 64-bit copy of them."""
    counts = np.zeros(size, np.int64)
    for codes in chunks:
        np.add.at(counts, codes, 1)
    return counts


def count_ids(column: pl.Series) -> NDArray:
    """How often a categorical column holds each code. It is read in place, a chunk at a time."""
    codes = column.to_physical()
    size = int(codes.max() or 0) + 1  # type: ignore[arg-type]
    return count_codes((chunk.to_numpy() for chunk in codes.get_chunks()), size)


def distinct_ids(column: pl.Series) -> pl.Series:
    """`unique` for a categorical column. Marking codes in an array is quicker than hashing them."""
    if len(column) < _ROWS_AT_ONCE or column.has_nulls():
        return column.unique()
    codes = column.to_physical()
    seen_at = np.full(int(codes.max()) + 1, -1, np.int32)  # type: ignore[arg-type]
    for start in range(0, len(column), _ROWS_AT_ONCE):
        part = codes[start : start + _ROWS_AT_ONCE].to_numpy().astype(np.intp)  # a quicker index
        seen_at[part] = np.arange(start, start + len(part), dtype=np.int32)
    return column.gather(seen_at[seen_at >= 0])
