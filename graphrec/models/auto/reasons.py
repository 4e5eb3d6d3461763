"""The people, items, tags and places behind each recommendation, with their shares of its score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.routes import FOLLOWED
from graphrec.models.auto.scores import Scores
from graphrec.models.auto.traversals import GraphRoutes
from graphrec.models.popular import popularity
from graphrec.models.walk import Candidate, Reason

# The kind and id of each possible reason, and a reasons × candidates table of their weights.
Causes = tuple[list[tuple[str, str]], NDArray]


def explained(scores: Scores, places: NDArray, routes: GraphRoutes) -> list[Candidate]:
    evidence, walk = scores.evidence, routes.walk
    by_kind = [
        find(evidence, places, routes) for find in (_taste, _items, _tags, _friends, _places)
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

    ids, cited = routes.ids(evidence.items[places]), set().union(*found)
    names = {
        walk.level: walk.names(ids + [key for kind, key in cited if kind == walk.level]),
        "place": walk.location_names([key for kind, key in cited if kind == "place"]),
    }
    named = {(kind, key): names.get(kind, {}).get(key, key) for kind, key in cited}
    values, audiences = scores.values[places].tolist(), evidence.listeners[places].tolist()
    return [
        Candidate(
            key,
            names[walk.level][key],
            listeners,
            score,
            [Reason(*cause, named[cause], share) for cause, share in causes_of.items()]
            or [popularity(listeners, score)],
        )
        for key, score, listeners, causes_of in zip(ids, values, audiences, found, strict=True)
        if key in names[walk.level]  # the arrays may outlive an item
    ]


def _taste(evidence: Evidence, places: NDArray, routes: GraphRoutes) -> Causes:
    """The close neighbours who heard it or, failing those, the closest who did."""
    users, weights = evidence.neighbours
    table = np.sign(evidence.by_neighbours[:, places]) * weights[:, None] ** 2
    table[FOLLOWED:] *= np.sign(table).cumsum(axis=0)[FOLLOWED:] == 1
    return _people(users, routes), table


def _items(evidence: Evidence, places: NDArray, routes: GraphRoutes) -> Causes:
    known, liking = evidence.asker.liked
    table = evidence.cosines[:, places] * liking[:, None]
    return [(routes.walk.level, key) for key in routes.ids(known)], _strongest(table, 3)


def _tags(evidence: Evidence, places: NDArray, routes: GraphRoutes) -> Causes:
    """Tags that the candidate has in common with the asker's items."""
    knowledge = evidence.knowledge
    if not knowledge.tags:
        return [], np.zeros((0, len(places)))
    known, liking = evidence.asker.liked
    mine, theirs = knowledge.tags.take(known), knowledge.tags.take(evidence.rows[places])
    taste = np.bincount(mine.columns, mine.values * liking[mine.source], len(knowledge.tag_names))
    tags, rows = np.unique(theirs.columns, return_inverse=True)
    table = np.zeros((len(tags), len(places)))
    table[rows, theirs.source] = theirs.values * taste[theirs.columns]
    return [("tag", knowledge.tag_names.ids[tag]) for tag in tags.tolist()], _strongest(table, 2)


def _friends(evidence: Evidence, places: NDArray, routes: GraphRoutes) -> Causes:
    return [("friend", friend) for friend in routes.friends], evidence.by_friends[:, places]


def _places(evidence: Evidence, places: NDArray, routes: GraphRoutes) -> Causes:
    """The asker's state or country, if others there heard it; else the people nearby who did."""
    knowledge, users = evidence.knowledge, evidence.asker.nearby.rows
    regions = [
        ("place", knowledge.regions.ids[region] if region >= 0 else "")
        for region in evidence.asker.regions
    ]
    # One resident would make the reason a statement about that person.
    state, country = evidence.local[:, places] >= 2
    nearby = np.sign(evidence.by_nearby[:, places]) * ~(state | country)
    return regions + _people(users, routes), np.vstack([state, country & ~state, nearby])


def _people(users: NDArray, routes: GraphRoutes) -> list[tuple[str, str]]:
    friends, ids = set(routes.profile.friends), routes.knowledge.users.ids
    keys = (ids[user] for user in users.tolist())
    return [("friend" if key in friends else "neighbour", key) for key in keys]


def _strongest(table: NDArray, count: int) -> NDArray:
    np.put_along_axis(table, np.argsort(-table, axis=0, kind="stable")[count:], 0, axis=0)
    return table
