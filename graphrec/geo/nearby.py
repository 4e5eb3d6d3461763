"""Each user's exact nearest by earth mover's distance, without trying every pair.

Moving one mixture onto another costs at least the distance between their centres. So a k-d tree
of centres rules out whole boxes of users, and then single ones, against the k-th best so far.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.geo import emd
from graphrec.similarity.compiling import inlined, kernel
from graphrec.similarity.location_search import (
    BATCH,
    NO_THRESHOLD,
    Taste,
    TasteIndex,
    add_unplaced,
    beats,
    fill_cosines,
    index_taste,
    prune,
    run_search,
    write_best,
)
from graphrec.similarity.shortlist import Shortlist

ROUNDING_KM = 1e-10  # bounds are loosened by this much, so that rounding prunes nobody

_emd = inlined(emd.component_emd)


class KdTree(NamedTuple):
    """Node 1 is the root and node n has the children 2n and 2n + 1. Users are in leaf order."""

    rows: NDArray  # each user's row outside the tree; those with no place come last
    parts: NDArray  # users × 15: `mixtures.components`, flattened
    centres: NDArray  # users × 4: the weighted mean of their components' x, y, z and spread
    spans: NDArray  # nodes × (first user, end, lowest row)
    boxes: NDArray  # nodes × (low corner, high corner)


def nearest_places(
    parts: NDArray,
    k: int,
    scale: float,
    taste: Taste | None = None,
    unplaced: float = 0.0,
) -> csr_array:
    """users × users: each user's k nearest by 1 / (1 + EMD / scale), from users × 15 components.

    A user with no place has NaN components, and gets nobody. With `taste`, the score is multiplied
    by the cosine of tastes, and a candidate with no place has `unplaced` for the first factor.
    """
    tree = _build_tree(parts)
    shared = tree, index_taste(taste, tree.rows), float(scale), float(unplaced)
    return run_search(_call_search, shared, tree.rows, len(tree.parts), k)


@kernel
def distances(users: NDArray, others: NDArray) -> NDArray:
    """users × others: the EMD in km, from 15 components a row on either side."""
    km, batch = np.empty((len(users), len(others))), np.empty(15 * BATCH)
    for first in range(0, len(others), BATCH):
        count = min(BATCH, len(others) - first)
        for lane in range(count):
            _add_to_batch(others, first + lane, batch, lane)
        for user in range(len(users)):
            _measure_batch(users[user], batch, count, km[user, first:])
    return km


@kernel
def _add_to_batch(parts: NDArray, user: int, batch: NDArray, lane: int) -> None:
    """A batch holds each field for all its users side by side, so that the EMD vectorises."""
    for field in range(15):
        batch[np.uint64(field * BATCH + lane)] = parts[user, field]


@kernel
def _measure_batch(mine: NDArray, batch: NDArray, count: int, km: NDArray) -> None:
    fields = batch.reshape(15, BATCH)
    for lane in range(count):
        km[lane] = _emd(mine, fields[:, lane])


def _build_tree(parts: NDArray) -> KdTree:
    missing = np.isnan(parts[:, 0])
    rows, split = np.flatnonzero(~missing), parts.reshape(-1, 3, 5)
    centres = (split[..., :1] * split[..., 1:]).sum(axis=1)
    nodes = 2 << (len(rows) // BATCH).bit_length()
    spans, boxes = np.zeros((nodes, 3), np.int64), np.zeros((nodes, 8))
    spans[1, 1] = len(rows)
    for node in range(1, nodes if len(rows) else 0):
        first, end = spans[node, :2]
        inside = rows[first:end]
        points = centres[inside]
        low, high = points.min(axis=0), points.max(axis=0)
        spans[node, 2], boxes[node, :4], boxes[node, 4:] = inside.min(), low, high
        if 2 * node < nodes:
            # Stable, so that users at one point stay in the order that breaks their ties.
            inside[:] = inside[np.argsort(points[:, np.argmax(high - low)], kind="stable")]
            middle = (first + end) // 2
            spans[2 * node : 2 * node + 2, :2] = (first, middle), (middle, end)
    everyone = np.concatenate([rows, np.flatnonzero(missing)])
    return KdTree(everyone, parts[rows], centres[rows], spans, boxes)


def _call_search(*arguments: Any) -> None:
    # A Dask worker imports this function by name. A pickled kernel would be compiled again.
    _search(*arguments)


@kernel
def _search(
    tree: KdTree,
    taste: TasteIndex | None,
    scale: float,
    unplaced: float,
    first: int,
    shortlist: Shortlist,
    best_scores: NDArray,
    neighbours: NDArray,
) -> None:
    """Fill `best_scores` and `neighbours` for the users from `first` on, nearer boxes first."""
    rows, parts, centres, spans, boxes = tree
    scores, ties, _ = shortlist
    k, located, weights = best_scores.shape[1], len(parts), np.ones(len(rows))
    stack, box_km = np.empty(64, np.int64), np.empty(64)
    batch, chosen, km = np.empty(15 * BATCH), np.empty(BATCH, np.uint64), np.empty(BATCH)
    for user in range(first, first + len(best_scores)):
        max_weight = 1.0
        if taste is not None:
            fill_cosines(taste, user, weights)
            weights[user] = 0
            max_weight = _max_weight(weights)
        size, threshold, prune_above = 0, NO_THRESHOLD, k
        stack[0], box_km[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node, damping = stack[depth], 1 + max(box_km[depth] - ROUNDING_KM, 0.0) / scale
            if not beats(threshold, max_weight / damping, spans[node, 2]):
                continue
            if 2 * node < len(spans):
                left = _distance_to_box(centres, user, boxes, 2 * node)
                right = _distance_to_box(centres, user, boxes, 2 * node + 1)
                stack[depth], box_km[depth] = 2 * node + (left <= right), max(left, right)
                stack[depth + 1], box_km[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue

            # A leaf. The EMD is computed only for those whose centre is within reach: near enough
            # to beat the threshold, given their weight.
            count, min_weight, km_per_weight = 0, threshold[0] * damping, scale / threshold[0]
            for other in range(np.uint64(spans[node, 0]), np.uint64(spans[node, 1])):
                if weights[other] > min_weight and other != user:
                    reach, squared_km = weights[other] * km_per_weight - scale + ROUNDING_KM, 0.0
                    for axis in range(4):
                        squared_km += (centres[user, axis] - centres[other, axis]) ** 2
                    chosen[count] = other
                    count += squared_km <= reach * reach
            if count == 0:
                continue
            for lane in range(count):
                _add_to_batch(parts, chosen[lane], batch, lane)
            _measure_batch(parts[user], batch, count, km)
            for lane in range(count):
                score, tie = weights[chosen[lane]] / (1 + km[lane] / scale), rows[chosen[lane]]
                scores[size], ties[size] = score, tie
                size += beats(threshold, score, tie)
            if size > prune_above:
                (size, threshold), prune_above = prune(shortlist, size, k, threshold), k + k // 2
        if max_weight * unplaced > threshold[0]:
            size = add_unplaced(
                shortlist, size, k, threshold, weights[located:], rows[located:], unplaced
            )
        write_best(shortlist, size, best_scores[user - first], neighbours[user - first])


@kernel
def _distance_to_box(centres: NDArray, user: int, boxes: NDArray, node: int) -> float:
    total = 0.0
    for axis in range(4):
        at = centres[user, axis]
        total += max(boxes[node, axis] - at, at - boxes[node, 4 + axis], 0.0) ** 2
    return np.sqrt(total)


@kernel
def _max_weight(weights: NDArray) -> float:
    # Floats that are not negative sort as their bits do, and integer maxima vectorise.
    bits, largest = weights.view(np.int64), 0
    for at in range(len(bits)):
        largest = max(largest, bits[at])
    return np.int64(largest).view(np.float64)
