"""Collecting candidates, by the same steps in training and in scoring."""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import NO_ROWS, UserContext, Weighted
from graphrec.models.fitted import Entries, take_rows
from graphrec.models.view import best_rows

TASTE, PLACE, ITEM, TAG = "user", "place", "item", "tag"

DEPTH = 200  # items from each traversal
FOLLOWED = 50  # taste neighbours whose items are candidates
_NEIGHBOURS = 200  # those who vote on them
# Rare items come first and say the most, so a request can stop counting shared listeners here.
_MOST_LISTENERS_READ = 100_000


class Retriever(Protocol):
    """Traversals. Each gives the best items outside the user's: by score, listeners, then id."""

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        """The rows of the items that these users heard."""

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        """The rows of the items that have an edge from these."""


def find_neighbours(artifacts: Artifacts, context: UserContext) -> Weighted:
    """The users nearest in taste, by a cosine in which rare and well-liked items count for more."""
    items, liking = context.liked
    listeners = artifacts.listeners[items]
    order = np.argsort(listeners, kind="stable")
    read = order[listeners[order].cumsum() - listeners[order] < _MOST_LISTENERS_READ]
    weights = liking[read] * listeners[read] ** -0.25
    source, users, theirs = take_rows(artifacts.audiences, items[read])
    shared = np.bincount(users, weights[source] * theirs)
    users = np.flatnonzero(shared > 0)
    users = users[users != context.row]
    scale = np.sqrt((artifacts.sizes[users] + 5) * (weights @ weights))
    return Weighted(users, shared[users] / scale).best(_NEIGHBOURS)


def collect_candidates(
    artifacts: Artifacts,
    context: UserContext,
    neighbours: Weighted,
    retriever: Retriever,
    depth: int,
) -> NDArray:
    """The sorted rows of the items that any traversal reaches, `depth` from the main ones."""
    alike = (context.alike or neighbours).best(FOLLOWED)
    found = [NO_ROWS]
    if len(alike.rows) or len(context.nearby.rows):
        found.append(retriever.heard_by(_mixed(alike, context.nearby), depth))
    if len(context.liked.rows):
        items, liking = context.liked.best(FOLLOWED * 2)
        found.append(retriever.similar_to(Weighted(items, np.rint(16 * liking)), depth))
    alone = not len(context.liked.rows)
    if len(context.friends):
        limit = depth if alone else depth // 3
        found.append(most_reached(artifacts, context, context.friends_heard, None, limit))
    if artifacts.local is not None and len(regions := context.regions[context.regions >= 0]):
        local = take_rows(artifacts.local, regions[:1])
        limit = depth if alone else depth // 8
        found.append(most_reached(artifacts, context, local, local.values, limit))
    items = np.unique(np.concatenate(found))
    by_place_alone = alone and not len(context.friends)
    return _heard_by_several(artifacts, context, items) if by_place_alone else items


def _heard_by_several(artifacts: Artifacts, context: UserContext, items: NDArray) -> NDArray:
    """A list made from a place alone must not be one resident's library."""
    nearby = take_rows(artifacts.liked, context.nearby.rows)
    shared = [np.flatnonzero(np.bincount(nearby.columns) > 1)]
    if artifacts.local is not None:
        local = take_rows(artifacts.local, context.regions[context.regions >= 0])
        shared.append(local.columns[local.values > 1])
    return np.intersect1d(items, np.concatenate(shared))


def most_reached(
    artifacts: Artifacts,
    context: UserContext,
    entries: Entries,
    weights: NDArray | None,
    limit: int,
) -> NDArray:
    """What a traversal gives, from the edges that it would follow."""
    sums = np.bincount(entries.columns, weights)
    return best_rows(sums, context.excluded, artifacts.listeners, limit)


def _mixed(alike: Weighted, nearby: Weighted) -> Weighted:
    """One traversal for both kinds of neighbour.

    The weights are whole numbers, whose sums come out the same in every database.
    """
    users, inverse = np.unique(np.concatenate([alike.rows, nearby.rows]), return_inverse=True)
    taste = (alike.weights / alike.weights.max(initial=1e-9)) ** 2
    place = 0.2 * nearby.weights / nearby.weights.max(initial=1e-9)
    return Weighted(users, np.bincount(inverse, np.rint(1000 * np.concatenate([taste, place])) + 1))
