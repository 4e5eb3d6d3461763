"""Sparse matrices on their way into a kernel, and out of one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, sparray


class CsrArrays(NamedTuple):
    """The three arrays of a CSR matrix, as Numba cannot take SciPy's object."""

    indptr: NDArray
    indices: NDArray
    data: NDArray


def to_arrays(matrix: sparray, dtype: type | None = np.float64) -> CsrArrays:
    """A matrix's CSR arrays, with unsigned indices. With no `dtype`, the data is left as it is."""
    matrix = matrix.tocsr()
    data = matrix.data if dtype is None else np.require(matrix.data, dtype, ["C", "W"])
    return CsrArrays(to_unsigned(matrix.indptr), to_unsigned(matrix.indices), data)


def to_unsigned(indices: NDArray) -> NDArray:
    """Indices as uint32: Numba checks a signed index for wrapping around, at every use."""
    if indices.dtype == np.int32:
        indices = indices.view(np.uint32)
    return np.require(indices, np.uint32, ["C", "W"])


def from_top_k(values: NDArray, columns: NDArray, width: int) -> csr_array:
    """A matrix from k values a row and their columns. A value of 0 marks an unused slot."""
    indptr = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    matrix = csr_array((values.ravel(), columns.ravel(), indptr), shape=(len(values), width))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix
