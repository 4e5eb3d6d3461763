"""From features to scores, and how much of each score every group of features earned."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import NO_ROWS, UserContext
from graphrec.models.auto.features import Features
from graphrec.models.auto.retrieval import DEPTH, Retriever

KINDS = ("taste", "items", "tags", "friends", "places")
FRIENDS = KINDS.index("friends")

# In the vote that stands in for a ranker, each group of features has a set weight.
_SET_WEIGHTS = np.array([0.3, 1.0, 0.2, 0.2, 0.15])
_LEAST_SHARE = 0.02


def rank_in_stages(
    artifacts: Artifacts, context: UserContext, retriever: Retriever, n: int, beta: float
) -> Iterator[tuple[Scoring, NDArray]]:
    """One list in stages, each as a scoring and the indices of its best candidates.

    A long list goes on with what deeper traversals add, so that it begins with every shorter one.
    """
    depth, listed, ceiling = DEPTH, NO_ROWS, np.inf
    while len(listed) < n:
        features = Features(artifacts, context, retriever, depth)
        new = np.flatnonzero(~np.isin(features.items, listed, kind="sort"))
        if not len(new):
            return
        scores = Scoring(features, beta)
        best = new[np.lexsort((-features.listeners[new], -scores.values[new]))[: n - len(listed)]]
        scores.values *= min(0.99 * ceiling / scores.values[best[0]], 1)
        yield scores, best
        depth, ceiling = 4 * depth, scores.values[best[-1]]
        listed = np.concatenate([listed, features.items[best]])


class Scoring:
    """The score of each candidate, in `values`."""

    def __init__(self, features: Features, beta: float) -> None:
        self.features = features
        self._ranker = features.artifacts.ranker if len(features.context.liked.rows) else None
        self._votes = _votes(features)
        self.values = self._votes.sum(axis=0) / _SET_WEIGHTS.sum() + 1e-6
        if self._ranker:
            self._names, self._table = features.to_table()
            self._log_odds = self._ranker.log_odds(self._table)
            chances = 1 / (1 + np.exp(-np.clip(self._log_odds, -60, 30)))
            self.values = chances**self._ranker.trust * self.values ** (1 - self._ranker.trust)

        # β marks down whatever is not the friends' favourite, so a score stays below 1.
        self._gains = np.ones(len(self.values))
        friends = np.log1p(features.by_friends.sum(axis=0), dtype=np.float64)
        if beta and friends.any():
            tilt = 2.5 * math.log((1 + beta) / (1 - beta))
            self._gains = np.exp(tilt * friends / friends.max())
            self.values = self.values * self._gains / math.exp(tilt)

    def shares(self, chosen: NDArray, true: NDArray) -> NDArray:
        """kinds × chosen. A column sums to the score, over the kinds that have a `true` reason.

        A kind earns what the ranker's log odds lose without it. What β added goes to friends.
        """
        if self._ranker:
            kinds = np.array([name.partition(".")[0] for name in self._names])
            table = self._table[:, chosen]
            without = [self._ranker.log_odds(table * (kinds != kind)[:, None]) for kind in KINDS]
            earned = np.maximum(self._log_odds[chosen] - without, 0)
        else:
            earned = self._votes[:, chosen]
        earned = earned * true
        earned = (earned + _LEAST_SHARE * earned.sum(axis=0) + 1e-9) * true
        shares = earned / np.maximum(earned.sum(axis=0), 1e-9) / self._gains[chosen]
        shares[FRIENDS] += 1 - 1 / self._gains[chosen]
        return shares * self.values[chosen]


def _votes(features: Features) -> NDArray:
    """kinds × candidates, each kind's best candidate getting that kind's set weight."""
    context = features.context
    liking, friends = context.liked.weights, features.by_friends.sum(axis=0)
    votes = np.zeros((len(KINDS), len(features.items)))
    votes[0] = features.neighbours.weights**2 @ features.by_neighbours
    votes[1] = liking @ (features.cosines if features.ease is None else features.ease)
    if features.tag_cosines is not None:
        votes[2] = liking @ np.maximum(features.tag_cosines, 0) ** 4
    # For someone who has heard nothing, any friend's music comes before all else.
    votes[3] = friends if len(liking) else np.sign(friends) * (friends + 4 * friends.max(initial=0))
    nearby = np.sqrt(context.nearby.weights) @ np.sign(features.by_nearby)
    votes[4] = _relative(np.array([nearby, *features.local])).T @ [1, 1, 0.3]
    return _relative(votes) * _SET_WEIGHTS[:, None]


def _relative(rows: NDArray) -> NDArray:
    return rows / rows.max(axis=1, initial=1e-12, keepdims=True)
