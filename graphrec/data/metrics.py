"""How good a block of lists is, user by user.

`hits` is users × N, as `find_hits` gives it. `held` is each user's number of held-out items,
at least 1, counting those that training never saw. Every metric returns one value a user.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def find_hits(items: NDArray, truth: csr_array) -> NDArray:
    """Which places of the lists (users × N, -1 for none) hold an item of that row of `truth`."""
    # First the items that any of these users wants. The spare last column answers for -1.
    in_demand = np.zeros(truth.shape[1] + 1, bool)
    in_demand[truth.indices] = True
    hits = in_demand[items]
    starts = np.arange(len(items), dtype=np.int64) * truth.shape[1]
    wanted = np.sort(np.repeat(starts, np.diff(truth.indptr)) + truth.indices)
    offered = (starts[:, None] + items)[hits]
    hits[hits] = wanted.take(np.searchsorted(wanted, offered), mode="clip") == offered
    return hits


def precision(hits: NDArray, held: NDArray, n: int) -> NDArray:
    return _count(hits, n) / n


def recall(hits: NDArray, held: NDArray, n: int) -> NDArray:
    return _count(hits, n) / held


def accuracy(hits: NDArray, held: NDArray, n: int) -> NDArray:
    """Hits as a share of those that were possible."""
    return _count(hits, n) / np.minimum(held, n)


def ndcg(hits: NDArray, held: NDArray, n: int) -> NDArray:
    gains = 1 / np.log2(np.arange(n) + 2)
    users, places = np.nonzero(hits[:, :n])
    ideal = np.cumsum(gains)[np.minimum(held, n) - 1]
    return np.bincount(users, gains[places], len(hits)) / ideal


def average_precision(hits: NDArray, held: NDArray, n: int) -> NDArray:
    """Equation 10 of Lu et al."""
    users, places = np.nonzero(hits[:, :n])
    so_far = np.arange(1, len(users) + 1) - np.searchsorted(users, users)
    return np.bincount(users, so_far / (places + 1), len(hits)) / np.minimum(held, n)


METRICS: dict[str, Callable[[NDArray, NDArray, int], NDArray]] = {
    "ndcg": ndcg,
    "map": average_precision,
    "precision": precision,
    "recall": recall,
    "accuracy": accuracy,
}


def _count(hits: NDArray, n: int) -> NDArray:
    return np.count_nonzero(hits[:, :n], axis=1)
