"""A list of columns for each user of a batch, with the few operations that `auto` is made of.

No result for one user depends on who else is in the batch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.models.fitted import Entries, locate_rows, take_rows
from graphrec.runtime.blocks import row_blocks

_ROWS_FOR_SCIPY = 400  # it copies rows faster than NumPy does, but is slow to start
_PADDING, _CELLS_PADDED = 4, 600
_LAST_RANK = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Rows:
    """A sparse matrix as CSR arrays, with none of SciPy's checks. Values are float32."""

    starts: NDArray
    columns: NDArray
    values: NDArray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, matrix: csr_array, rows: NDArray | None = None) -> Rows:
        """A matrix, or these rows of it."""
        if rows is not None and len(rows) < _ROWS_FOR_SCIPY:
            return cls.of(matrix).take(rows)
        matrix = matrix if rows is None else matrix[rows]
        return cls(matrix.indptr, matrix.indices, matrix.data)

    @classmethod
    def of_sizes(cls, sizes: NDArray | Sequence[int], columns: NDArray, values: NDArray) -> Rows:
        """From the length of each row."""
        starts = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, columns.astype(np.int32, copy=False), values)

    @classmethod
    def join(cls, columns: Sequence[NDArray | list[int]], values: Sequence[NDArray] = ()) -> Rows:
        """From each row's columns. Without values, it has ones."""
        joined = np.concatenate([np.empty(0, np.int32), *columns])
        numbers = np.concatenate(values) if len(values) else np.ones(len(joined))
        return cls.of_sizes([*map(len, columns)], joined, numbers.astype(np.float32))

    @classmethod
    def add(cls, parts: Sequence[Rows]) -> Rows:
        """The sum of some matrices, with sorted columns."""
        keys = np.concatenate([part.owners << 32 | part.columns for part in parts])
        keys, at = np.unique(keys, return_inverse=True)
        values = np.bincount(at, np.concatenate([part.values for part in parts]))
        sizes = np.bincount(keys >> 32, minlength=len(parts[0]))
        return cls.of_sizes(sizes, keys & _LAST_RANK, values.astype(np.float32))

    @cached_property
    def sizes(self) -> NDArray:
        """The length of each row."""
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def owners(self) -> NDArray:
        """The row of each entry."""
        return np.arange(len(self), dtype=np.int64).repeat(self.sizes)

    @property
    def places(self) -> NDArray:
        """Each entry's place in its row, from 0."""
        return np.arange(len(self.columns)) - self.starts[self.owners]

    @property
    def spans(self) -> Iterator[slice]:
        """The entries of each row."""
        return starmap(slice, pairwise(self.starts.tolist()))

    def with_values(self, values: NDArray) -> Rows:
        """The same entries with other values."""
        return Rows(self.starts, self.columns, values.astype(np.float32, copy=False))

    def where(self, kept: NDArray) -> Rows:
        """The entries that a mask keeps."""
        at = np.flatnonzero(kept)
        return Rows(
            at.searchsorted(self.starts).astype(np.int32), self.columns[at], self.values[at]
        )

    def take(self, rows: NDArray) -> Rows:
        """These rows."""
        sizes, at = locate_rows(self.starts, rows)
        return Rows.of_sizes(sizes, self.columns.take(at), self.values.take(at))

    def pad(self) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
        """Some rows of about one length at a time: their columns and values, filled up by 0."""
        widths = self.sizes + -self.sizes % _PADDING
        for width in set(widths.tolist()) - {0}:
            alike = np.flatnonzero(widths == width)
            for block in row_blocks(len(alike), max(_CELLS_PADDED // width, 1)):
                rows = alike[block]
                at = self.starts[rows, None] + np.arange(width)
                is_own = at < self.starts[rows + 1, None]
                columns, values = (
                    part.take(at, mode="clip") for part in (self.columns, self.values)
                )
                yield rows, columns * is_own, values * is_own

    def sum(self, values: NDArray) -> NDArray:
        """Each row's sum, of one number an entry."""
        return sum_at(self.owners, values, len(self))

    def mean(self, values: NDArray) -> NDArray:
        """Each row's mean, and 0 for an empty one."""
        return self.sum(values) / np.maximum(self.sizes, 1)

    def max(self, values: NDArray, empty: float = 0) -> NDArray:
        """Each row's largest."""
        if len(self.starts) == 2 and len(values):
            return values.max(keepdims=True)
        filled = self.sizes > 0
        largest = np.full(len(self), empty, values.dtype)
        largest[filled] = np.maximum.reduceat(values, self.starts[:-1][filled])
        return largest

    def relative(self, values: NDArray) -> NDArray:
        """Each number divided by the largest of its row."""
        return values / (self.max(values) + 1e-12).repeat(self.sizes)

    def to_matrix(self, width: int) -> csr_array:
        """As SciPy's."""
        return csr_array((self.values, self.columns, self.starts), shape=(len(self), width))

    def __matmul__(self, matrix: csr_array) -> Rows:
        if not len(self.columns):
            return self
        if len(self) > 1:
            return Rows.of(self.to_matrix(matrix.shape[0]) @ matrix)
        # For one row, SciPy's checks take longer than its sums. These are added in its order.
        source, columns, values = take_rows(matrix, self.columns)
        sums = np.zeros(matrix.shape[1], np.float32)
        np.add.at(sums, columns, self.values[source] * values)
        columns = np.flatnonzero(sums != 0)
        return Rows.of_sizes([len(columns)], columns, sums[columns])

    def find(self, starts: NDArray, columns: NDArray) -> NDArray:
        """For each entry of another matrix: our entry in the same row and column, or -1."""
        table = np.full(self.columns.max(initial=0) + 2, -1, np.int32)
        found, entries = np.empty(len(columns), np.int32), np.arange(len(self.columns), dtype="i4")
        own = self.columns.astype(np.intp)
        for mine, (first, stop) in zip(self.spans, pairwise(starts.tolist()), strict=True):
            if first < stop:
                table[own[mine]] = entries[mine]
                table.take(columns[first:stop], out=found[first:stop], mode="clip")
                table[own[mine]] = -1
        return found

    def link(self, matrix: csr_array, targets: Rows) -> Entries:
        """The edges of `matrix` from our entries to the same user's entries of `targets`."""
        if not len(self.columns):
            return Entries(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))
        edges = Rows.of(matrix, self.columns)
        found = targets.find(edges.starts[self.starts], edges.columns)
        at = np.flatnonzero(found >= 0)
        return Entries(edges.owners[at], found[at].astype(np.intp), edges.values[at])

    def without(self, others: Rows) -> Rows:
        """Less the entries that `others` has."""
        return self.where(others.find(self.starts, self.columns) < 0)

    def best(self, counts: NDArray | int, tie_rank: NDArray | None = None) -> Rows:
        """Each row's largest values above 0, in no order. The lower rank or column wins a tie."""
        ranks = self.columns if tie_rank is None else tie_rank.take(self.columns)
        keys, counts = to_sort_keys(self.values, ranks), np.broadcast_to(counts, len(self))
        floors = np.full(len(self), 1 << 32, np.int64)
        starts, limits = self.starts.tolist(), counts.tolist()
        for row in np.flatnonzero(self.sizes > counts).tolist():
            theirs = keys[starts[row] : starts[row + 1]].copy()
            theirs.partition(-limits[row])
            floors[row] = max(theirs[-limits[row]], 1 << 32)
        return self.where(keys >= np.repeat(floors, self.sizes))

    def sort(self) -> Rows:
        """Each row from its largest value down. The lower column wins a tie."""
        keys = to_sort_keys(self.values, self.columns)
        for span in self.spans:
            keys[span][::-1].sort()
        values = (keys >> 32).astype(np.int32).view(np.float32)
        return Rows(self.starts, _LAST_RANK - keys.astype(np.int32), values)

    def argsort(self, values: NDArray, ties: NDArray) -> NDArray:
        """Each row's entries by falling values, then by falling `ties`, and then as they are."""
        values, order = -values, np.empty(len(values), np.intp)
        for span in self.spans:
            order[span] = values[span].argsort()
        order += self.starts[self.owners]
        # That sort is several times as fast as a stable one, but leaves ties in any order.
        ordered, is_tied = values[order], np.zeros(len(order) + 1, bool)
        is_tied[1:-1] = ordered[1:] == ordered[:-1]
        tied = order[at := np.flatnonzero(is_tied[1:] | is_tied[:-1])]
        order[at] = tied[np.lexsort((tied, -ties[tied], values[tied], self.owners[tied]))]
        return order


def to_sort_keys(values: NDArray, ranks: NDArray) -> NDArray:
    """Whole numbers that rise with a positive float32, as its bits do, then fall with a rank."""
    keys = values.view(np.int32).astype(np.int64)
    keys <<= 32
    keys |= _LAST_RANK - ranks
    return keys


def sum_at(at: NDArray, values: NDArray, count: int) -> NDArray:
    """For each of `count` places, the sum of the values at it."""
    return np.bincount(at, values, count).astype(np.float64, copy=False)


def max_at(at: NDArray, values: NDArray, count: int) -> NDArray:
    """For each of `count` places, the largest of the values at it, or 0."""
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, at, values)
    return largest


def select_entries(entries: Entries, kept: NDArray) -> Entries:
    """The entries that a mask keeps."""
    at = np.flatnonzero(kept)
    return Entries(*(column[at] for column in entries))
