"""Each user's nearest by the Jaccard index of home regions.

Users with the same home regions form a group, so that Jaccard is computed once a group.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.similarity.compiling import kernel
from graphrec.similarity.csr import CsrArrays, to_arrays
from graphrec.similarity.hashing import pair_bits
from graphrec.similarity.location_search import (
    NO_THRESHOLD,
    Taste,
    TasteIndex,
    Threshold,
    add_unplaced,
    beats,
    fill_cosines,
    index_taste,
    prune,
    run_search,
    write_best,
)
from graphrec.similarity.shortlist import Shortlist

_pair_bits = kernel(pair_bits)


class RegionGroups(NamedTuple):
    """Users are in the order of their groups, and those with no home come last."""

    rows: NDArray  # each user's row in the caller's order
    hashes: NDArray  # of each user's id
    group_of: NDArray
    starts: NDArray  # each group's first user
    regions: CsrArrays  # groups × regions
    sharing: CsrArrays  # regions × groups


def nearest_regions(
    homes: csr_array,
    k: int,
    hashes: NDArray,
    seed: int,
    taste: Taste | None = None,
    unplaced: float = 0.0,
) -> csr_array:
    """users × users: each user's k nearest, from the users × regions matrix `homes`.

    Ties go by a seeded hash of the two users' `hashes`, so that a country does not share one set of
    neighbours. With `taste`, the score is multiplied by the cosine of tastes, ties go by row, and a
    candidate with no home has `unplaced` for their Jaccard index. A user with no home gets nobody.
    """
    groups = _group_users(homes.sorted_indices(), hashes)
    shared = groups, np.uint64(seed), index_taste(taste, groups.rows), float(unplaced)
    return run_search(_call_search, shared, groups.rows, int(groups.starts[-1]), k)


def _group_users(homes: csr_array, hashes: NDArray) -> RegionGroups:
    numbers = {b"": len(hashes)}  # a number for each set of regions; the empty set sorts last
    sets = (homes.indices[first:end].tobytes() for first, end in pairwise(homes.indptr.tolist()))
    group_of = np.array([numbers.setdefault(key, len(numbers) - 1) for key in sets], np.int64)
    rows = np.argsort(group_of, kind="stable")
    starts = np.searchsorted(group_of[rows], np.arange(len(numbers)))
    regions = homes[rows[starts[:-1]]]
    return RegionGroups(
        rows, hashes[rows], group_of[rows], starts, to_arrays(regions), to_arrays(regions.T)
    )


def _call_search(*arguments: Any) -> None:
    # A Dask worker imports this function by name. A pickled kernel would be compiled again.
    _search(*arguments)


@kernel
def _search(
    groups: RegionGroups,
    seed: np.uint64,
    taste: TasteIndex | None,
    unplaced: float,
    first: int,
    shortlist: Shortlist,
    best_scores: NDArray,
    neighbours: NDArray,
) -> None:
    """Fill `best_scores` and `neighbours` for the users from `first` on."""
    rows, hashes, group_of, starts, _, _ = groups
    scores, ties, _ = shortlist
    k, located = best_scores.shape[1], starts[-1]
    weights, tie_of = np.ones(len(rows)), rows.copy()
    for user in range(first, first + len(best_scores)):
        if user == first or group_of[user] != group_of[user - 1]:
            overlapping, jaccards = _find_overlapping(groups, group_of[user])
        if taste is not None:
            fill_cosines(taste, user, weights)
        size, threshold, mine = 0, NO_THRESHOLD, hashes[user]
        for at, group in enumerate(overlapping):
            jaccard, other, end = jaccards[at], starts[group], starts[group + 1]
            if taste is None:
                if jaccard <= threshold[0]:
                    break
                _draw_ties(mine, seed, hashes[other:end], rows[other:end], tie_of[other:end])
            other = _skip_beaten(threshold, jaccard, weights, tie_of, other, end)
            while other < end:
                scores[size], ties[size] = weights[other] * jaccard, tie_of[other]
                size += other != user
                if size > 2 * k:
                    size, threshold = prune(shortlist, size, k, threshold)
                other = _skip_beaten(threshold, jaccard, weights, tie_of, other + 1, end)
        if unplaced:
            size = add_unplaced(
                shortlist, size, k, threshold, weights[located:], rows[located:], unplaced
            )
        write_best(shortlist, size, best_scores[user - first], neighbours[user - first])


@kernel
def _draw_ties(
    mine: np.uint64, seed: np.uint64, hashes: NDArray, rows: NDArray, tie_of: NDArray
) -> None:
    """Give each candidate a tie: 31 bits of the pair's hash, then their row."""
    for at in range(len(tie_of)):
        tie_of[at] = np.int64(_pair_bits(mine, hashes[at], seed) >> np.uint64(33)) << 32 | rows[at]


@kernel
def _skip_beaten(
    threshold: Threshold, jaccard: float, weights: NDArray, tie_of: NDArray, other: int, end: int
) -> int:
    """The first user from `other` on who beats the threshold, or `end`."""
    while other < end and not beats(
        threshold, weights[np.uint64(other)] * jaccard, tie_of[np.uint64(other)]
    ):
        other += 1
    return other


@kernel
def _find_overlapping(groups: RegionGroups, group: int) -> tuple[NDArray, NDArray]:
    """The groups that share a region with this one and their Jaccard indexes, the highest first."""
    regions, sharing = groups.regions, groups.sharing
    mine = regions.indices[regions.indptr[group] : regions.indptr[group + 1]]
    both = np.zeros(len(groups.starts))
    for region in mine:
        for other in sharing.indices[sharing.indptr[region] : sharing.indptr[region + 1]]:
            both[other] += 1
    overlapping = np.flatnonzero(both)
    jaccards = np.empty(len(overlapping))
    for at, other in enumerate(overlapping):
        theirs = regions.indptr[other + 1] - regions.indptr[other]
        jaccards[at] = both[other] / (len(mine) + theirs - both[other])
    order = np.argsort(-jaccards, kind="mergesort")
    return overlapping[order], jaccards[order]
