"""What counts as a tie.

A sum differs in its last bits with the order of its terms, and so between a kernel and a
database. Scores are therefore compared by their first 32 bits of mantissa.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

DROPPED_BITS = 20
HALF = 1 << (DROPPED_BITS - 1)


def round_scores(values: ArrayLike) -> NDArray[np.float64]:
    """The values rounded to the bits by which scores are compared. Equal results are a tie."""
    bits = np.asarray(values, dtype=np.float64).view(np.int64)
    return (((bits + HALF) >> DROPPED_BITS) << DROPPED_BITS).view(np.float64)
