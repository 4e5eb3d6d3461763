"""How much a user likes an item: the rank of its plays among their own, from 0.5 to 1.5.

Raw counts span five orders of magnitude and mean something else for every user.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_USERS_AT_ONCE = 1000  # few enough to sort in the processor's cache


def strengths(plays: NDArray) -> NDArray:
    """For one user's plays. Equal counts share their middle rank."""
    return strengths_by_row(np.array([0, len(plays)]), plays)


def strengths_by_row(starts: NDArray, plays: NDArray) -> NDArray:
    """For many users' plays, which begin at `starts`."""
    sizes = np.diff(starts)
    keys = np.repeat(np.arange(len(sizes), dtype=np.int64) << 40, sizes)
    keys |= np.minimum(plays, 2**40 - 1).astype(np.int64)
    _, at, counts = np.unique(keys, return_inverse=True, return_counts=True)
    ranks = (2 * counts.cumsum() - counts)[at] - 2 * np.repeat(starts[:-1], sizes)
    return 0.5 + ranks / (2 * np.repeat(sizes, sizes))


def strength_matrix(plays: csr_array) -> csr_array:
    """`strengths` for each row of a users × items matrix of plays."""
    values = np.empty(plays.nnz)
    for first in range(0, plays.shape[0], _USERS_AT_ONCE):
        starts = plays.indptr[first : first + _USERS_AT_ONCE + 1]
        span = slice(starts[0], starts[-1])
        values[span] = strengths_by_row(starts - starts[0], plays.data[span])
    return csr_array((values, plays.indices.copy(), plays.indptr.copy()), shape=plays.shape)
