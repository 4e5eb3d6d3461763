"""From neighbours or scores to ranked lists, one row for each user who asks.

A ranking is `(items, scores)`, best first and padded with item -1 and score 0. Among tied items the
lower `tie_rank[item]` wins. An item stored in a row of `exclude` is never in that row's list.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.similarity.ties import rounded

Ranking = tuple[NDArray[np.int32], NDArray[np.float64]]


def top_sums(
    weights: csr_array, matrix: csr_array, exclude: csr_array, tie_rank: np.ndarray, n: int
) -> Ranking:
    """The n largest positive entries in each row of `weights @ matrix`."""
    ranking = _blank(weights.shape[0], n)
    for row in range(weights.shape[0]):
        sums = (weights[[row]].astype(np.float64) @ matrix).toarray()[0]
        _rank(np.where(sums > 0, sums, -np.inf), row, exclude, tie_rank, ranking)
    return ranking


def top_dense(scores: np.ndarray, exclude: csr_array, tie_rank: np.ndarray, n: int) -> Ranking:
    """The n largest entries in each row. Only -inf and NaN are not candidates."""
    ranking = _blank(len(scores), n)
    for row in range(len(scores)):
        _rank(scores[row].astype(np.float64), row, exclude, tie_rank, ranking)
    return ranking


def top_grown(
    weights: csr_array,
    heard: csr_array,
    exclude: csr_array,
    tie_rank: np.ndarray,
    sizes: Sequence[int],
) -> list[Ranking]:
    """For each N in `sizes`: take the heaviest neighbours until they offer N items, then vote."""
    rankings = [_blank(weights.shape[0], size) for size in sizes]
    for row in range(weights.shape[0]):
        span = slice(weights.indptr[row], weights.indptr[row + 1])
        users, weight = weights.indices[span], weights.data[span]
        users, weight = users[weight > 0], weight[weight > 0]
        for size, ranking in zip(sizes, rankings, strict=True):
            votes = np.zeros(heard.shape[1])
            votes[exclude.indices[exclude.indptr[row] : exclude.indptr[row + 1]]] = -np.inf
            for user in users[np.lexsort((users, -rounded(weight)))]:
                votes[heard.indices[heard.indptr[user] : heard.indptr[user + 1]]] += 1
                if (votes > 0).sum() >= size:
                    break
            _rank(np.where(votes > 0, votes, -np.inf), row, exclude, tie_rank, ranking)
    return rankings


def top_per_row(matrix: csr_array, k: int) -> csr_array:
    """Each row's k largest positive entries; ties go to the lower column."""
    entries = csr_array(matrix, dtype=np.float64).tocoo()
    row, column, value = (part[entries.data > 0] for part in (*entries.coords, entries.data))
    order = np.lexsort((column, -rounded(value), row))
    kept = order[np.arange(len(order)) - np.searchsorted(row[order], row[order]) < k]
    return csr_array((value[kept], (row[kept], column[kept])), shape=matrix.shape)


def _blank(rows: int, n: int) -> Ranking:
    return np.full((rows, n), -1, np.int32), np.zeros((rows, n))


def _rank(
    scores: np.ndarray, row: int, exclude: csr_array, tie_rank: np.ndarray, ranking: Ranking
) -> None:
    scores[exclude.indices[exclude.indptr[row] : exclude.indptr[row + 1]]] = -np.inf
    items = np.flatnonzero(scores > -np.inf)
    items = items[np.lexsort((tie_rank[items], -rounded(scores[items])))[: ranking[0].shape[1]]]
    ranking[0][row, : len(items)] = items
    ranking[1][row, : len(items)] = scores[items]
