"""The people, items, tags and places behind each recommendation, with their shares of its score."""

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.features import Features
from graphrec.models.auto.retrieval import CLOSE_NEIGHBOURS
from graphrec.models.auto.scoring import Scoring
from graphrec.models.auto.view_retriever import ViewRetriever
from graphrec.models.fitted import take_ids, take_rows
from graphrec.models.popular import popular_reason
from graphrec.results import Reason

# The kind and id of each possible reason, and a reasons × candidates table of their weights.
ReasonWeights = tuple[list[tuple[str, str]], NDArray]


def explain(scores: Scoring, chosen: NDArray, retriever: ViewRetriever) -> list[list[Reason]]:
    """The reasons of each chosen candidate. Those of one candidate add up to its score."""
    features = scores.features
    by_kind = [find(features, chosen, retriever) for find in _EXPLAINERS]
    totals = np.array([table.sum(axis=0, dtype=np.float64) for _, table in by_kind])
    scales = scores.attribute(chosen, totals > 0) / np.maximum(totals, 1e-300)

    # A friend may be a neighbour too, and is then one reason.
    found: list[dict[tuple[str, str], float]] = [{} for _ in chosen]
    for (reasons, table), scale in zip(by_kind, scales, strict=True):
        rows, columns = np.nonzero(table)
        shares = (table[rows, columns] * scale[columns]).tolist()
        for row, column, share in zip(rows.tolist(), columns.tolist(), shares, strict=True):
            found[column][reasons[row]] = found[column].get(reasons[row], 0.0) + share

    values, listeners = scores.values[chosen].tolist(), features.listeners[chosen].tolist()
    return [
        [Reason(kind, key, "", share) for (kind, key), share in shares_of.items()]
        or [popular_reason(count, score)]
        for shares_of, score, count in zip(found, values, listeners, strict=True)
    ]


def _from_taste(features: Features, chosen: NDArray, retriever: ViewRetriever) -> ReasonWeights:
    """The close neighbours who heard it or, failing those, the closest who did."""
    users, weights = features.neighbours
    table = np.sign(features.by_neighbours[:, chosen]) * weights[:, None] ** 2
    table[CLOSE_NEIGHBOURS:] *= np.sign(table).cumsum(axis=0)[CLOSE_NEIGHBOURS:] == 1
    return _label_users(users, retriever), table


def _from_items(features: Features, chosen: NDArray, retriever: ViewRetriever) -> ReasonWeights:
    known, strength = features.context.history
    table = features.cosines[:, chosen] * strength[:, None]
    return [(retriever.view.level, key) for key in retriever.ids(known)], _keep_largest(table, 3)


def _from_tags(features: Features, chosen: NDArray, retriever: ViewRetriever) -> ReasonWeights:
    """Tags that the candidate has in common with the user's items."""
    artifacts = features.artifacts
    if artifacts.tags is None:
        return [], np.zeros((0, len(chosen)))
    known, strength = features.context.history
    mine, theirs = (take_rows(artifacts.tags, rows) for rows in (known, features.rows[chosen]))
    taste = np.bincount(mine.columns, mine.values * strength[mine.source], len(artifacts.tag_names))
    tags, rows = np.unique(theirs.columns, return_inverse=True)
    table = np.zeros((len(tags), len(chosen)))
    table[rows, theirs.source] = theirs.values * taste[theirs.columns]
    return [("tag", artifacts.tag_names.ids[tag]) for tag in tags.tolist()], _keep_largest(table, 2)


def _from_friends(features: Features, chosen: NDArray, retriever: ViewRetriever) -> ReasonWeights:
    return [("friend", friend) for friend in retriever.friends], features.by_friends[:, chosen]


def _from_places(features: Features, chosen: NDArray, retriever: ViewRetriever) -> ReasonWeights:
    """The user's state or country, if others there heard it; else the people nearby who did."""
    artifacts, users = features.artifacts, features.context.nearby.rows
    regions = [
        ("place", artifacts.regions.ids[region] if region >= 0 else "")
        for region in features.context.regions
    ]
    # One resident would make the reason a statement about that person.
    state, country = features.region_listeners[:, chosen] >= 2
    nearby = np.sign(features.by_nearby[:, chosen]) * ~(state | country)
    return regions + _label_users(users, retriever), np.vstack([state, country & ~state, nearby])


def _label_users(users: NDArray, retriever: ViewRetriever) -> list[tuple[str, str]]:
    friends, keys = set(retriever.profile.friends), take_ids(retriever.artifacts.users, users)
    return [("friend" if key in friends else "neighbour", key) for key in keys]


def _keep_largest(table: NDArray, count: int) -> NDArray:
    np.put_along_axis(table, np.argsort(-table, axis=0, kind="stable")[count:], 0, axis=0)
    return table


# In the order of `scoring.KINDS`.
_EXPLAINERS = (_from_taste, _from_items, _from_tags, _from_friends, _from_places)
