"""From features to scores, and each score's attribution to the kinds of feature."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import NO_ROWS, UserContext
from graphrec.models.auto.features import Features
from graphrec.models.auto.retrieval import DEPTH, Retriever
from graphrec.models.rescaling import friend_factor

KINDS = ("taste", "items", "tags", "friends", "places")
FRIENDS = KINDS.index("friends")

# The weight of each kind in the linear score, which stands in for a missing or weak ranker.
_FIXED_WEIGHTS = np.array([0.3, 1.0, 0.2, 0.2, 0.15])
_LEAST_SHARE = 0.02


def rank_in_stages(
    artifacts: Artifacts, context: UserContext, retriever: Retriever, n: int, beta: float
) -> Iterator[tuple[Scoring, NDArray]]:
    """Yield one list in stages, each as a `Scoring` and the indices of its best candidates.

    If a stage has too few candidates, the next retrieves more and ranks them below it. So a short
    list is always a prefix of a long one.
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
        self._ranker = features.artifacts.ranker if len(features.context.history.rows) else None
        self._votes = _count_votes(features)
        self.values = self._votes.sum(axis=0) / _FIXED_WEIGHTS.sum() + 1e-6
        if self._ranker:
            self._names, self._table = features.to_table()
            self._log_odds = self._ranker.log_odds(self._table)
            probabilities = 1 / (1 + np.exp(-np.clip(self._log_odds, -60, 30)))
            weight = self._ranker.weight
            self.values = probabilities**weight * self.values ** (1 - weight)

        # β boosts what friends heard. Dividing by the largest boost keeps scores below 1.
        self._boosts = np.ones(len(self.values))
        friends = np.log1p(features.by_friends.sum(axis=0), dtype=np.float64)
        if beta and friends.any():
            log_boost = friend_factor(beta) / 4
            self._boosts = np.exp(log_boost * friends / friends.max())
            self.values = self.values * self._boosts / math.exp(log_boost)

    def attribute(self, chosen: NDArray, has_reason: NDArray) -> NDArray:
        """Split each chosen candidate's score among the kinds with a reason: kinds × chosen.

        A kind's credit is the drop in log odds when its features are zeroed. What β added goes to
        friends.
        """
        if self._ranker:
            kinds = np.array([name.partition(".")[0] for name in self._names])
            table = self._table[:, chosen]
            without = [self._ranker.log_odds(table * (kinds != kind)[:, None]) for kind in KINDS]
            credit = np.maximum(self._log_odds[chosen] - without, 0)
        else:
            credit = self._votes[:, chosen]
        credit = credit * has_reason
        credit = (credit + _LEAST_SHARE * credit.sum(axis=0) + 1e-9) * has_reason
        shares = credit / np.maximum(credit.sum(axis=0), 1e-9) / self._boosts[chosen]
        shares[FRIENDS] += 1 - 1 / self._boosts[chosen]
        return shares * self.values[chosen]


def _count_votes(features: Features) -> NDArray:
    """kinds × candidates, each kind's best candidate getting that kind's fixed weight."""
    context = features.context
    strength, friends = context.history.weights, features.by_friends.sum(axis=0)
    votes = np.zeros((len(KINDS), len(features.items)))
    votes[0] = features.neighbours.weights**2 @ features.by_neighbours
    votes[1] = strength @ (features.cosines if features.ease is None else features.ease)
    if features.tag_cosines is not None:
        votes[2] = strength @ np.maximum(features.tag_cosines, 0) ** 4
    # For someone who has heard nothing, any friend's music comes before all else.
    if not len(strength):
        friends = np.sign(friends) * (friends + 4 * friends.max(initial=0))
    votes[3] = friends
    nearby = np.sqrt(context.nearby.weights) @ np.sign(features.by_nearby)
    votes[4] = _scale_to_max(np.array([nearby, *features.region_listeners])).T @ [1, 1, 0.3]
    return _scale_to_max(votes) * _FIXED_WEIGHTS[:, None]


def _scale_to_max(rows: NDArray) -> NDArray:
    return rows / rows.max(axis=1, initial=1e-12, keepdims=True)
