"""Collecting candidates, by the same steps on the graph and on matrices."""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.asker import NO_ROWS, Asker, Weighted
from graphrec.models.auto.knowledge import Knowledge
from graphrec.models.rows import Entries

TASTE, PLACE, ITEM, TAG = "user", "place", "item", "tag"

DEPTH = 200  # items from each traversal
FOLLOWED = 50  # taste neighbours whose items are candidates
_NEIGHBOURS = 200  # those who vote on them
# Rare items come first and say the most, so a request can stop counting shared listeners here.
_MOST_LISTENERS_READ = 100_000


class Routes(Protocol):
    """Traversals. Each gives the best items outside the asker's: by score, listeners, then id."""

    def heard_by(self, users: Weighted, limit: int) -> NDArray: ...

    def similar_to(self, items: Weighted, limit: int) -> NDArray: ...


def taste_neighbours(knowledge: Knowledge, asker: Asker) -> Weighted:
    """By a cosine in which rare and well-liked items count for more."""
    items, liking = asker.liked
    listeners = knowledge.listeners[items]
    order = np.argsort(listeners, kind="stable")
    read = order[listeners[order].cumsum() - listeners[order] < _MOST_LISTENERS_READ]
    weights = liking[read] * listeners[read] ** -0.25
    source, users, theirs = knowledge.audiences.take(items[read])
    shared = np.bincount(users, weights[source] * theirs)
    users = np.flatnonzero(shared > 0)
    users = users[users != asker.row]
    scale = np.sqrt((knowledge.sizes[users] + 5) * (weights @ weights))
    return Weighted(users, shared[users] / scale).best(_NEIGHBOURS)


def candidates(
    knowledge: Knowledge, asker: Asker, neighbours: Weighted, routes: Routes, depth: int
) -> NDArray:
    """Item rows, in order."""
    alike = (asker.alike or neighbours).best(FOLLOWED)
    found = [NO_ROWS]
    if len(alike.rows) or len(asker.nearby.rows):
        found.append(routes.heard_by(_mixed(alike, asker.nearby), depth))
    if len(asker.liked.rows):
        items, liking = asker.liked.best(FOLLOWED * 2)
        found.append(routes.similar_to(Weighted(items, np.rint(16 * liking)), depth))
    alone = not len(asker.liked.rows)
    if len(asker.friends):
        limit = depth if alone else depth // 3
        found.append(most_reached(knowledge, asker, asker.friends_heard, None, limit))
    if knowledge.local and len(regions := asker.regions[asker.regions >= 0]):
        local = knowledge.local.take(regions[:1])
        limit = depth if alone else depth // 8
        found.append(most_reached(knowledge, asker, local, local.values, limit))
    items = np.unique(np.concatenate(found))
    return _heard_by_several(knowledge, asker, items) if alone and not len(asker.friends) else items


def _heard_by_several(knowledge: Knowledge, asker: Asker, items: NDArray) -> NDArray:
    """A list made from a place alone must not be one resident's library."""
    shared = [np.flatnonzero(np.bincount(knowledge.liked.take(asker.nearby.rows).columns) > 1)]
    if knowledge.local:
        local = knowledge.local.take(asker.regions[asker.regions >= 0])
        shared.append(local.columns[local.values > 1])
    return np.intersect1d(items, np.concatenate(shared))


def most_reached(
    knowledge: Knowledge, asker: Asker, entries: Entries, weights: NDArray | None, limit: int
) -> NDArray:
    """What a traversal gives, from the edges that it would follow."""
    sums = np.bincount(entries.columns, weights)
    sums[asker.excluded[asker.excluded < len(sums)]] = 0
    items = np.flatnonzero(sums > 0)
    sums = sums[items]
    if len(items) > limit:
        kept = sums >= np.partition(sums, -limit)[-limit]
        items, sums = items[kept], sums[kept]
    listeners = knowledge.listeners[np.minimum(items, knowledge.blank)]
    return items[np.lexsort((-listeners, -sums))[:limit]]


def _mixed(alike: Weighted, nearby: Weighted) -> Weighted:
    """One traversal for both kinds of neighbour.

    The weights are whole numbers, whose sums come out the same in every database.
    """
    users, places = np.unique(np.concatenate([alike.rows, nearby.rows]), return_inverse=True)
    taste = (alike.weights / alike.weights.max(initial=1e-9)) ** 2
    place = 0.2 * nearby.weights / nearby.weights.max(initial=1e-9)
    return Weighted(users, np.bincount(places, np.rint(1000 * np.concatenate([taste, place])) + 1))
