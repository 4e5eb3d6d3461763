"""How much a user likes an item: the rank of its plays among their own, from 0.5 to 1.5.

Raw counts span five orders of magnitude and mean something else for every user.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def strengths(plays: NDArray) -> NDArray:
    """For one user's plays. Equal counts share their middle rank."""
    ordered = np.sort(plays)
    ranks = np.searchsorted(ordered, plays, "left") + np.searchsorted(ordered, plays, "right")
    return 0.5 + ranks / (2 * max(len(plays), 1))


def strength_matrix(plays: csr_array) -> csr_array:
    """`strengths` for each row of a users × items matrix of plays."""
    matrix = plays.astype(np.float64)
    for start, stop in zip(plays.indptr[:-1].tolist(), plays.indptr[1:].tolist(), strict=True):
        matrix.data[start:stop] = strengths(plays.data[start:stop])
    return matrix
