"""Each user's nearest by the Jaccard index of home regions.

Users with the same home regions form a group, so that an index is worked out once a group.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.similarity.hashing import pair_bits
from graphrec.similarity.shortlist import Shortlist, kernel
from graphrec.similarity.weighted import (
    OPEN,
    Bar,
    Rows,
    Tastes,
    add_unplaced,
    clears,
    cut,
    finish,
    search,
    weigh,
)

_pair_bits = kernel(pair_bits)


class Groups(NamedTuple):
    """Users are in the order of their groups, and those with no home come last."""

    rows: NDArray
    hashes: NDArray
    group_of: NDArray
    starts: NDArray
    regions: Rows  # of each group
    sharing: Rows  # the groups in each region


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
    groups = _groups(homes.sorted_indices(), hashes)
    tastes = taste and Tastes.of(taste[0][groups.rows], *taste[1:])
    shared = groups, np.uint64(seed), tastes, float(unplaced)
    return search(_find, shared, groups.rows, int(groups.starts[-1]), k)


def _groups(homes: csr_array, hashes: NDArray) -> Groups:
    numbers = {b"": len(hashes)}
    sets = (homes.indices[first:end].tobytes() for first, end in pairwise(homes.indptr.tolist()))
    group_of = np.array([numbers.setdefault(key, len(numbers) - 1) for key in sets], np.int64)
    rows = np.argsort(group_of, kind="stable")
    starts = np.searchsorted(group_of[rows], np.arange(len(numbers)))
    regions = homes[rows[starts[:-1]]]
    return Groups(rows, hashes[rows], group_of[rows], starts, Rows.of(regions), Rows.of(regions.T))


def _find(*arguments: Any) -> None:
    # A worker imports this by name; sent the kernel itself, it would compile it again.
    _search(*arguments)


@kernel
def _search(
    groups: Groups,
    seed: np.uint64,
    tastes: Tastes | None,
    unplaced: float,
    first: int,
    shortlist: Shortlist,
    found: NDArray,
    columns: NDArray,
) -> None:
    rows, hashes, group_of, starts, _, _ = groups
    scores, ties, _ = shortlist
    k, placed = found.shape[1], starts[-1]
    weights, turns = np.ones(len(rows)), rows.copy()
    for asker in range(first, first + len(found)):
        if asker == first or group_of[asker] != group_of[asker - 1]:
            alike, indexes = _alike(groups, group_of[asker])
        if tastes is not None:
            weigh(tastes, asker, weights)
        size, bar, mine = 0, OPEN, hashes[asker]
        for at, group in enumerate(alike):
            index, other, end = indexes[at], starts[group], starts[group + 1]
            if tastes is None:
                if index <= bar[0]:
                    break
                _draw_turns(mine, seed, hashes[other:end], rows[other:end], turns[other:end])
            other = _next_to_clear(bar, index, weights, turns, other, end)
            while other < end:
                scores[size], ties[size] = weights[other] * index, turns[other]
                size += other != asker
                if size > 2 * k:
                    size, bar = cut(shortlist, size, k, bar)
                other = _next_to_clear(bar, index, weights, turns, other + 1, end)
        if unplaced:
            size = add_unplaced(shortlist, size, k, bar, weights[placed:], rows[placed:], unplaced)
        finish(shortlist, size, found[asker - first], columns[asker - first])


@kernel
def _draw_turns(
    mine: np.uint64, seed: np.uint64, hashes: NDArray, rows: NDArray, turns: NDArray
) -> None:
    for at in range(len(turns)):
        turns[at] = np.int64(_pair_bits(mine, hashes[at], seed) >> np.uint64(33)) << 32 | rows[at]


@kernel
def _next_to_clear(
    bar: Bar, index: float, weights: NDArray, turns: NDArray, other: int, end: int
) -> int:
    while other < end and not clears(
        bar, weights[np.uint64(other)] * index, turns[np.uint64(other)]
    ):
        other += 1
    return other


@kernel
def _alike(groups: Groups, group: int) -> tuple[NDArray, NDArray]:
    """The groups that share a region with this one and their Jaccard indexes, the highest first."""
    regions, sharing = groups.regions, groups.sharing
    mine = regions.columns[regions.starts[group] : regions.starts[group + 1]]
    both = np.zeros(len(groups.starts))
    for region in mine:
        for other in sharing.columns[sharing.starts[region] : sharing.starts[region + 1]]:
            both[other] += 1
    alike = np.flatnonzero(both)
    indexes = np.empty(len(alike))
    for at, other in enumerate(alike):
        theirs = regions.starts[other + 1] - regions.starts[other]
        indexes[at] = both[other] / (len(mine) + theirs - both[other])
    order = np.argsort(-indexes, kind="mergesort")
    return alike[order], indexes[order]
