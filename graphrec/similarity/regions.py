"""Each user's nearest by the Jaccard index of home regions."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.similarity.hashing import pair_bits
from graphrec.similarity.heap import offer
from graphrec.similarity.weighted import NEARLY, Rows, Tastes, search, weigh

_pair_bits = njit(nogil=True, cache=True)(pair_bits)


def nearest_regions(
    homes: csr_array,
    k: int,
    hashes: NDArray,
    seed: int,
    taste: tuple[csr_array, float, float] | None = None,
    unplaced: float = 0.0,
) -> csr_array:
    """The k nearest, ties going by the top 31 bits of the pair's seeded hash.

    With `taste` (vectors, alpha, shrink), by the product of the two, with ties by row; an other
    with no home then has `unplaced` for the first factor. An asker with no home gets nobody.
    """
    tastes = taste and Tastes.of(*taste)
    shared = Rows.of(homes), Rows.of(homes.T), hashes, np.uint64(seed), tastes, float(unplaced)
    return search(_search, shared, len(hashes), len(hashes), k)


@njit(nogil=True, cache=True, error_model="numpy")
def _search(
    homes: Rows,
    residents: Rows,
    hashes: NDArray,
    seed: np.uint64,
    tastes: Tastes | None,
    unplaced: float,
    first: int,
    all_scores: NDArray,
    all_ties: NDArray,
) -> None:
    sizes = (homes.starts[1:] - homes.starts[:-1]).astype(np.int32)
    homeless = np.flatnonzero(sizes == 0)
    weights, shared = np.ones(len(sizes)), np.zeros(len(sizes), np.int32)
    for asker in range(first, first + len(all_scores)):
        scores, ties = all_scores[asker - first], all_ties[asker - first]
        regions = homes.columns[homes.starts[asker] : homes.starts[asker + 1]]
        if len(regions) == 0:
            continue
        if tastes is not None:
            weigh(tastes, asker, weights)
        for region in regions:
            for entry in range(residents.starts[region], residents.starts[region + 1]):
                shared[residents.columns[entry]] += 1
        shared[asker] = 0
        size, last = 0, 0.0
        for region in regions:
            for entry in range(residents.starts[region], residents.starts[region + 1]):
                other = residents.columns[entry]
                both, shared[other] = shared[other], 0
                score = weights[other] * (both / (len(regions) + sizes[other] - both))
                if score <= last * NEARLY:
                    continue
                tie = np.int64(other)
                if tastes is None:
                    bits = _pair_bits(hashes[asker], hashes[other], seed)
                    tie |= np.int64(bits >> np.uint64(33)) << 32
                    if score == last and tie > ties[0]:
                        continue
                size = offer(scores, ties, size, score, tie)
                last = scores[0] if size == len(scores) else 0.0
        if unplaced:
            for other in homeless:
                if weights[other] * unplaced > last * NEARLY:
                    size = offer(scores, ties, size, weights[other] * unplaced, other)
                    last = scores[0] if size == len(scores) else 0.0
