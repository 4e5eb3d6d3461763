"""Each user's exact nearest by earth mover's distance, without trying every pair.

Moving one mixture onto another costs at least the distance between their centres. So a k-d tree
of centres rules out whole boxes of users, and then single ones, against the k-th best so far.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.similarity import emd
from graphrec.similarity.heap import key, offer
from graphrec.similarity.weighted import NEARLY, Tastes, search, weigh

LEAF = 32
ROUNDING_KM = 1e-10

_emd = njit(nogil=True, cache=True, inline="always")(emd.component_emd)


class Tree(NamedTuple):
    """Node 1 is the root and node n has the children 2n and 2n + 1. Users are in leaf order."""

    rows: NDArray  # each user's row outside the tree; those with no place come last
    parts: NDArray
    centres: NDArray
    spans: NDArray  # nodes × (first user, end, lowest row)
    boxes: NDArray  # nodes × (low corner, high corner)


def nearest_places(
    parts: NDArray,
    k: int,
    scale: float,
    taste: tuple[csr_array, float, float] | None = None,
    unplaced: float = 0.0,
) -> csr_array:
    """The k nearest by 1 / (1 + EMD / scale), for users × 15 components that may be NaN.

    With `taste` (vectors, alpha, shrink), by the product of the two; an other with no place then
    has `unplaced` for the first factor. An asker with no place gets nobody.
    """
    tree, count = _tree(parts), len(parts)
    tastes = taste and Tastes.of(taste[0][tree.rows], *taste[1:])
    shared = tree, tastes, float(scale), float(unplaced)
    found = search(_search, shared, len(tree.parts), count, k)
    found.resize(count, count)
    return found[np.argsort(tree.rows)]


@njit(nogil=True, cache=True)
def distances(askers: NDArray, others: NDArray) -> NDArray:
    """askers × others."""
    found = np.empty((len(askers), len(others)))
    for asker in range(len(askers)):
        for other in range(len(others)):
            found[asker, other] = _emd(askers[asker], others[other])
    return found


def _tree(parts: NDArray) -> Tree:
    missing = np.isnan(parts[:, 0])
    rows, split = np.flatnonzero(~missing), parts.reshape(-1, 3, 5)
    centres = (split[..., :1] * split[..., 1:]).sum(axis=1)
    nodes = 2 << (len(rows) // LEAF).bit_length()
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
    return Tree(everyone, parts[rows], centres[rows], spans, boxes)


@njit(nogil=True, cache=True, error_model="numpy")
def _search(
    tree: Tree,
    tastes: Tastes | None,
    scale: float,
    unplaced: float,
    first: int,
    all_scores: NDArray,
    all_ties: NDArray,
) -> None:
    rows, parts, centres, spans, boxes = tree
    weights = np.ones(len(rows))
    waiting = np.empty(64, np.int64)
    for asker in range(first, first + len(all_scores)):
        scores, ties = all_scores[asker - first], all_ties[asker - first]
        mine, heaviest = parts[asker], 1.0
        if tastes is not None:
            weigh(tastes, asker, weights)
            weights[asker] = 0
            heaviest = _largest(weights)
        size, last = 0, 0.0
        waiting[0], depth = 1, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            gap = max(np.sqrt(_squared_gap(centres, asker, boxes, node)) - ROUNDING_KM, 0.0)
            best = key(heaviest / (1 + gap / scale))
            if best < key(last) or (best == key(last) and spans[node, 2] > ties[0]):
                continue
            if 2 * node < len(spans):
                left = _squared_gap(centres, asker, boxes, 2 * node)
                right_first = _squared_gap(centres, asker, boxes, 2 * node + 1) < left
                waiting[depth] = 2 * node + 1 - right_first
                waiting[depth + 1] = 2 * node + right_first
                depth += 2
                continue
            too_light = last * NEARLY * (1 + gap / scale)
            per_weight = scale / (last * NEARLY)
            for other in range(np.uint64(spans[node, 0]), np.uint64(spans[node, 1])):
                weight = weights[other]
                if weight <= too_light:
                    continue
                reach, apart = weight * per_weight - scale + ROUNDING_KM, 0.0
                for axis in range(4):
                    apart += (centres[asker, axis] - centres[other, axis]) ** 2
                if apart > reach * reach or other == asker:
                    continue
                score = weight / (1 + _emd(mine, parts[other]) / scale)
                if score > last * NEARLY:
                    size = offer(scores, ties, size, score, rows[other])
                    last = scores[0] if size == len(scores) else 0.0
        if heaviest * unplaced > last * NEARLY:
            for other in range(len(parts), len(rows)):
                if weights[other] * unplaced > last * NEARLY:
                    size = offer(scores, ties, size, weights[other] * unplaced, rows[other])
                    last = scores[0] if size == len(scores) else 0.0


@njit(nogil=True, cache=True, inline="always")
def _squared_gap(centres: NDArray, user: int, boxes: NDArray, node: int) -> float:
    total = 0.0
    for axis in range(4):
        at = centres[user, axis]
        total += max(boxes[node, axis] - at, at - boxes[node, 4 + axis], 0.0) ** 2
    return total


@njit(nogil=True, cache=True)
def _largest(weights: NDArray) -> float:
    # Floats that are not negative sort as their bits do, and integer maxima vectorise.
    bits, largest = weights.view(np.int64), 0
    for at in range(len(bits)):
        largest = max(largest, bits[at])
    return np.int64(largest).view(np.float64)
