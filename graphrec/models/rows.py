"""A sparse matrix that is only ever read a few rows at a time, with NumPy alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Entries(NamedTuple):
    """The entries of some rows. `source` is the place of each one's row among those asked for."""

    source: NDArray
    columns: NDArray
    values: NDArray


class Rows(NamedTuple):
    starts: NDArray
    columns: NDArray
    values: NDArray

    @classmethod
    def of(cls, matrix: csr_array) -> Rows:
        matrix = matrix.sorted_indices()
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data.astype(np.float32))

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, NDArray]) -> Rows:
        return cls(*(arrays[f"{name}.{part}"] for part in cls._fields))

    def to_arrays(self, name: str) -> dict[str, NDArray]:
        return {f"{name}.{part}": array for part, array in zip(self._fields, self, strict=True)}

    def row(self, row: int) -> tuple[NDArray, NDArray]:
        span = slice(self.starts[row], self.starts[row + 1])
        return self.columns[span], self.values[span]

    def sizes(self, rows: NDArray) -> NDArray:
        return self.starts[rows + 1] - self.starts[rows]

    def take(self, rows: NDArray) -> Entries:
        sizes = self.sizes(rows)
        source = np.repeat(np.arange(len(rows)), sizes)
        at = np.arange(len(source)) + (self.starts[rows] - sizes.cumsum() + sizes)[source]
        return Entries(source, self.columns[at], self.values[at])
