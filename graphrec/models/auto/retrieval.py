"""Collecting candidates, by the same steps in training and in scoring."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import NO_ROWS, UserContext, Weighted
from graphrec.models.fitted import Entries, take_rows
from graphrec.models.view import best_rows

# The names of the fitted edges: two sets between users, and two between items.
TASTE, PLACE, ITEM, TAG = "user", "place", "item", "tag"

DEPTH = 200  # items from each traversal
CLOSE_NEIGHBOURS = 50  # taste neighbours whose items are candidates
_NEIGHBOURS = 200  # taste neighbours who count in the features
# Rare items come first and say the most, so a request can stop counting shared listeners here.
_MOST_LISTENERS_READ = 100_000


class Retriever(Protocol):
    """Candidate retrieval. Gives the best items new to the user: by score, listeners, then id."""

    def heard_by(self, users: Weighted, limit: int) -> NDArray:
        """The rows of the items that these users heard."""

    def similar_to(self, items: Weighted, limit: int) -> NDArray:
        """The rows of the items that have an edge from these."""


def find_neighbours(artifacts: Artifacts, context: UserContext) -> Weighted:
    """The users nearest in taste, by a cosine in which rare and well-liked items count for more."""
    items, strength = context.history
    listeners = artifacts.listeners[items]
    order = np.argsort(listeners, kind="stable")
    read = order[listeners[order].cumsum() - listeners[order] < _MOST_LISTENERS_READ]
    weights = strength[read] * listeners[read] ** -0.25
    source, users, their_strength = take_rows(artifacts.item_users, items[read])
    shared = np.bincount(users, weights[source] * their_strength)
    users = np.flatnonzero(shared > 0)
    users = users[users != context.row]
    scale = np.sqrt((artifacts.profile_sizes[users] + 5) * (weights @ weights))
    return Weighted(users, shared[users] / scale).best(_NEIGHBOURS)


def collect_candidates(
    artifacts: Artifacts,
    context: UserContext,
    neighbours: Weighted,
    retriever: Retriever,
    depth: int,
) -> NDArray:
    """The sorted rows of the items that any traversal reaches, `depth` from the main ones."""
    by_taste = (context.stored_neighbours or neighbours).best(CLOSE_NEIGHBOURS)
    found = [NO_ROWS]
    if len(by_taste.rows) or len(context.nearby.rows):
        found.append(retriever.heard_by(_merge_neighbours(by_taste, context.nearby), depth))
    if len(context.history.rows):
        items, strength = context.history.best(CLOSE_NEIGHBOURS * 2)
        found.append(retriever.similar_to(Weighted(items, np.rint(16 * strength)), depth))
    no_history = not len(context.history.rows)
    if len(context.friends):
        limit = depth if no_history else depth // 3
        found.append(select_best(artifacts, context, context.friends_heard, None, limit))
    if artifacts.region_items is not None and len(regions := context.regions[context.regions >= 0]):
        local = take_rows(artifacts.region_items, regions[:1])
        limit = depth if no_history else depth // 8
        found.append(select_best(artifacts, context, local, local.values, limit))
    items = np.unique(np.concatenate(found))
    by_place_alone = no_history and not len(context.friends)
    return _heard_by_several(artifacts, context, items) if by_place_alone else items


def _heard_by_several(artifacts: Artifacts, context: UserContext, items: NDArray) -> NDArray:
    """Keep the items that two locals heard, so that a list by place reveals no one's history."""
    nearby = take_rows(artifacts.user_items, context.nearby.rows)
    shared = [np.flatnonzero(np.bincount(nearby.columns) > 1)]
    if artifacts.region_items is not None:
        local = take_rows(artifacts.region_items, context.regions[context.regions >= 0])
        shared.append(local.columns[local.values > 1])
    return np.intersect1d(items, np.concatenate(shared))


def select_best(
    artifacts: Artifacts,
    context: UserContext,
    entries: Entries,
    weights: NDArray | None,
    limit: int,
) -> NDArray:
    """The best items new to the user, by the summed `weights` of the edges that reach them."""
    sums = np.bincount(entries.columns, weights)
    return best_rows(sums, context.excluded, artifacts.listeners, limit)


def _merge_neighbours(by_taste: Weighted, nearby: Weighted) -> Weighted:
    """Neighbours by taste and by place as one weighted set, so that one traversal serves both.

    The weights are whole numbers, whose sums come out the same in every database.
    """
    users, inverse = np.unique(np.concatenate([by_taste.rows, nearby.rows]), return_inverse=True)
    taste = (by_taste.weights / by_taste.weights.max(initial=1e-9)) ** 2
    place = 0.2 * nearby.weights / nearby.weights.max(initial=1e-9)
    return Weighted(users, np.bincount(inverse, np.rint(1000 * np.concatenate([taste, place])) + 1))
