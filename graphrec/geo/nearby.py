"""Each user's exact nearest by earth mover's distance, without trying every pair.

Moving one mixture onto another costs at least the distance between their centres. So a k-d tree
of centres rules out whole boxes of users, and then single ones, against the k-th best so far.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.geo import emd
from graphrec.similarity.compiling import jit
from graphrec.similarity.shortlist import Shortlist, kernel
from graphrec.similarity.weighted import (
    BATCH,
    OPEN,
    Tastes,
    add_unplaced,
    clears,
    cut,
    finish,
    search,
    weigh,
)

ROUNDING_KM = 1e-10

_emd = jit(nogil=True, inline="always")(emd.component_emd)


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
    tree = _tree(parts)
    tastes = taste and Tastes.of(taste[0][tree.rows], *taste[1:])
    shared = tree, tastes, float(scale), float(unplaced)
    return search(_find, shared, tree.rows, len(tree.parts), k)


@kernel
def distances(askers: NDArray, others: NDArray) -> NDArray:
    """askers × others."""
    found, batch = np.empty((len(askers), len(others))), np.empty(15 * BATCH)
    for first in range(0, len(others), BATCH):
        count = min(BATCH, len(others) - first)
        for lane in range(count):
            _put(others, first + lane, batch, lane)
        for asker in range(len(askers)):
            _measure(askers[asker], batch, count, found[asker, first:])
    return found


@kernel
def _put(parts: NDArray, user: int, batch: NDArray, lane: int) -> None:
    """A batch holds each number for all its users side by side, so that `_measure` vectorises."""
    for field in range(15):
        batch[np.uint64(field * BATCH + lane)] = parts[user, field]


@kernel
def _measure(mine: NDArray, batch: NDArray, count: int, km: NDArray) -> None:
    columns = batch.reshape(15, BATCH)
    for lane in range(count):
        km[lane] = _emd(mine, columns[:, lane])


def _tree(parts: NDArray) -> Tree:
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
    return Tree(everyone, parts[rows], centres[rows], spans, boxes)


def _find(*arguments: Any) -> None:
    # A worker imports this by name; sent the kernel itself, it would compile it again.
    _search(*arguments)


@kernel
def _search(
    tree: Tree,
    tastes: Tastes | None,
    scale: float,
    unplaced: float,
    first: int,
    shortlist: Shortlist,
    found: NDArray,
    columns: NDArray,
) -> None:
    rows, parts, centres, spans, boxes = tree
    scores, ties, _ = shortlist
    k, placed, weights = found.shape[1], len(parts), np.ones(len(rows))
    waiting, gaps = np.empty(64, np.int64), np.empty(64)
    batch, chosen, km = np.empty(15 * BATCH), np.empty(BATCH, np.uint64), np.empty(BATCH)
    for asker in range(first, first + len(found)):
        heaviest = 1.0
        if tastes is not None:
            weigh(tastes, asker, weights)
            weights[asker] = 0
            heaviest = _largest(weights)
        size, bar, full = 0, OPEN, k
        waiting[0], gaps[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node, damping = waiting[depth], 1 + max(gaps[depth] - ROUNDING_KM, 0.0) / scale
            if not clears(bar, heaviest / damping, spans[node, 2]):
                continue
            if 2 * node < len(spans):
                left = _gap(centres, asker, boxes, 2 * node)
                right = _gap(centres, asker, boxes, 2 * node + 1)
                waiting[depth], gaps[depth] = 2 * node + (left <= right), max(left, right)
                waiting[depth + 1], gaps[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue

            count, too_light, km_per_weight = 0, bar[0] * damping, scale / bar[0]
            for other in range(np.uint64(spans[node, 0]), np.uint64(spans[node, 1])):
                if weights[other] > too_light and other != asker:
                    reach, apart = weights[other] * km_per_weight - scale + ROUNDING_KM, 0.0
                    for axis in range(4):
                        apart += (centres[asker, axis] - centres[other, axis]) ** 2
                    chosen[count] = other
                    count += apart <= reach * reach
            if count == 0:
                continue
            for lane in range(count):
                _put(parts, chosen[lane], batch, lane)
            _measure(parts[asker], batch, count, km)
            for lane in range(count):
                score, tie = weights[chosen[lane]] / (1 + km[lane] / scale), rows[chosen[lane]]
                scores[size], ties[size] = score, tie
                size += clears(bar, score, tie)
            if size > full:
                (size, bar), full = cut(shortlist, size, k, bar), k + k // 2
        if heaviest * unplaced > bar[0]:
            size = add_unplaced(shortlist, size, k, bar, weights[placed:], rows[placed:], unplaced)
        finish(shortlist, size, found[asker - first], columns[asker - first])


@kernel
def _gap(centres: NDArray, user: int, boxes: NDArray, node: int) -> float:
    total = 0.0
    for axis in range(4):
        at = centres[user, axis]
        total += max(boxes[node, axis] - at, at - boxes[node, 4 + axis], 0.0) ** 2
    return np.sqrt(total)


@kernel
def _largest(weights: NDArray) -> float:
    # Floats that are not negative sort as their bits do, and integer maxima vectorise.
    bits, largest = weights.view(np.int64), 0
    for at in range(len(bits)):
        largest = max(largest, bits[at])
    return np.int64(largest).view(np.float64)
