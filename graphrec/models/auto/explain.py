"""The people, items, tags and places behind each recommendation, with their shares of its score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.features import Features
from graphrec.models.auto.retrieval import FOLLOWED
from graphrec.models.auto.scores import Scores
from graphrec.models.auto.traversals import ViewRetriever
from graphrec.models.popular import popularity
from graphrec.models.view import Candidate, Reason

# The kind and id of each possible reason, and a reasons × candidates table of their weights.
Causes = tuple[list[tuple[str, str]], NDArray]


def explain(scores: Scores, places: NDArray, retriever: ViewRetriever) -> list[Candidate]:
    features, view = scores.features, retriever.view
    by_kind = [
        find(features, places, retriever) for find in (_taste, _items, _tags, _friends, _places)
    ]
    totals = np.array([table.sum(axis=0, dtype=np.float64) for _, table in by_kind])
    scales = scores.shares(places, totals > 0) / np.maximum(totals, 1e-300)

    # A friend may be a neighbour too, and is then one reason.
    found: list[dict[tuple[str, str], float]] = [{} for _ in places]
    for (causes, table), scale in zip(by_kind, scales, strict=True):
        rows, columns = np.nonzero(table)
        shares = (table[rows, columns] * scale[columns]).tolist()
        for row, column, share in zip(rows.tolist(), columns.tolist(), shares, strict=True):
            found[column][causes[row]] = found[column].get(causes[row], 0.0) + share

    ids, cited = retriever.ids(features.items[places]), set().union(*found)
    names = {
        view.level: view.names(ids + [key for kind, key in cited if kind == view.level]),
        "place": view.location_names([key for kind, key in cited if kind == "place"]),
    }
    named = {(kind, key): names.get(kind, {}).get(key, key) for kind, key in cited}
    values, audiences = scores.values[places].tolist(), features.listeners[places].tolist()
    return [
        Candidate(
            key,
            names[view.level][key],
            listeners,
            score,
            [Reason(*cause, named[cause], share) for cause, share in causes_of.items()]
            or [popularity(listeners, score)],
        )
        for key, score, listeners, causes_of in zip(ids, values, audiences, found, strict=True)
        if key in names[view.level]  # the arrays may outlive an item
    ]


def _taste(features: Features, places: NDArray, retriever: ViewRetriever) -> Causes:
    """The close neighbours who heard it or, failing those, the closest who did."""
    users, weights = features.neighbours
    table = np.sign(features.by_neighbours[:, places]) * weights[:, None] ** 2
    table[FOLLOWED:] *= np.sign(table).cumsum(axis=0)[FOLLOWED:] == 1
    return _people(users, retriever), table


def _items(features: Features, places: NDArray, retriever: ViewRetriever) -> Causes:
    known, liking = features.context.liked
    table = features.cosines[:, places] * liking[:, None]
    return [(retriever.view.level, key) for key in retriever.ids(known)], _strongest(table, 3)


def _tags(features: Features, places: NDArray, retriever: ViewRetriever) -> Causes:
    """Tags that the candidate has in common with the asker's items."""
    artifacts = features.artifacts
    if not artifacts.tags:
        return [], np.zeros((0, len(places)))
    known, liking = features.context.liked
    mine, theirs = artifacts.tags.take(known), artifacts.tags.take(features.rows[places])
    taste = np.bincount(mine.columns, mine.values * liking[mine.source], len(artifacts.tag_names))
    tags, rows = np.unique(theirs.columns, return_inverse=True)
    table = np.zeros((len(tags), len(places)))
    table[rows, theirs.source] = theirs.values * taste[theirs.columns]
    return [("tag", artifacts.tag_names.ids[tag]) for tag in tags.tolist()], _strongest(table, 2)


def _friends(features: Features, places: NDArray, retriever: ViewRetriever) -> Causes:
    return [("friend", friend) for friend in retriever.friends], features.by_friends[:, places]


def _places(features: Features, places: NDArray, retriever: ViewRetriever) -> Causes:
    """The asker's state or country, if others there heard it; else the people nearby who did."""
    artifacts, users = features.artifacts, features.context.nearby.rows
    regions = [
        ("place", artifacts.regions.ids[region] if region >= 0 else "")
        for region in features.context.regions
    ]
    # One resident would make the reason a statement about that person.
    state, country = features.local[:, places] >= 2
    nearby = np.sign(features.by_nearby[:, places]) * ~(state | country)
    return regions + _people(users, retriever), np.vstack([state, country & ~state, nearby])


def _people(users: NDArray, retriever: ViewRetriever) -> list[tuple[str, str]]:
    friends, ids = set(retriever.profile.friends), retriever.artifacts.users.ids
    keys = (ids[user] for user in users.tolist())
    return [("friend" if key in friends else "neighbour", key) for key in keys]


def _strongest(table: NDArray, count: int) -> NDArray:
    np.put_along_axis(table, np.argsort(-table, axis=0, kind="stable")[count:], 0, axis=0)
    return table
