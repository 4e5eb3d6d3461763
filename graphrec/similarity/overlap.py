"""Each row's most similar other rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, sparray, spmatrix, vstack

from graphrec.blocks import row_blocks
from graphrec.similarity.scoring import top_per_row


def nearest(
    matrix: sparray | spmatrix,
    k: int,
    alpha: float = 0.5,
    *,
    shrink: float = 0.0,
    rows: ArrayLike | None = None,
) -> csr_array:
    """Each row's k most similar other rows, among those with a similarity above 0."""
    matrix = csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    count = matrix.shape[0]
    asking = np.arange(count) if rows is None else np.asarray(rows, dtype=np.int64)
    squares, transposed = matrix.power(2).sum(axis=1), matrix.T.tocsr()
    parts = [csr_array((0, count))]
    for block in row_blocks(len(asking), 256):
        dots = matrix[asking[block]] @ transposed
        u, v = np.repeat(asking[block], np.diff(dots.indptr)), dots.indices
        dots.data /= squares[u] ** alpha * squares[v] ** (1 - alpha) + shrink
        dots.data[u == v] = 0
        parts.append(top_per_row(dots, k))
    return csr_array(vstack(parts, format="csr"))
