"""From evidence to scores, and each score's attribution to the kinds of feature."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.features import describe_candidates
from graphrec.models.rescaling import friend_factor

KINDS = ("taste", "items", "tags", "friends", "places", "time")
FRIENDS = KINDS.index("friends")

# The weight of each kind in the linear score, which stands in for a missing or weak ranker.
_FIXED_WEIGHTS = np.array([0.6, 0.7, 0.2, 0.2, 0.15, 0.1])
_LEAST_SHARE = 0.02


class Scoring:
    """The score of each candidate at β = 0, in `values`. Lists may share it."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        batch, candidates, owners = evidence.batch, evidence.candidates, evidence.owners
        self._ranker = ranker = evidence.artifacts.ranker if evidence.count else None
        # For someone who has heard nothing, any friend's music comes before all else. The ranker
        # sees too few lists by place alone to learn what is local.
        learned = ((batch.history.sizes > 0) | batch.is_blank)[owners]
        self._trust = learned * (ranker.weight if ranker else 0.0)
        self.values = np.ones(evidence.count)
        if ranker:
            self._table = ranker.tabulate(describe_candidates(evidence), evidence.count)
            self._scores = ranker.score(self._table)
            odds = np.exp(np.maximum(self._scores - candidates.max(self._scores)[owners], -60))
            self.values = odds / candidates.sum(odds)[owners]
        if (self._trust < 1).any():
            votes = self._votes.sum(axis=0) / _FIXED_WEIGHTS.sum() + 1e-6
            votes = np.where(learned, votes, (votes + (evidence.friend_counts > 0)) / 2)
            self.values = self.values**self._trust * votes ** (1 - self._trust)

    def boost(self, beta: float) -> tuple[NDArray, NDArray]:
        """The scores at this β, and the factor by which it favours each candidate."""
        evidence = self.evidence
        if not beta:
            return self.values, np.ones(evidence.count)
        friends = evidence.candidates.relative(np.log1p(evidence.friend_counts))
        boosts = np.exp(friend_factor(beta) / 4 * friends)
        # Dividing by the largest boost keeps scores below 1.
        return self.values * boosts / evidence.candidates.max(boosts)[evidence.owners], boosts

    def attribute(self, chosen: NDArray, has_reason: NDArray, boosts: NDArray) -> NDArray:
        """Each kind's share in the score of each chosen candidate: kinds × chosen.

        A kind's credit is the drop in the ranker's score when its features are zeroed. What β added
        goes to friends.
        """
        credit = np.zeros(has_reason.shape)
        if self._ranker:
            without = self._table[:, None, chosen] * self._other_kinds[..., None]
            scores = self._ranker.score(without.reshape(len(without), -1)).reshape(credit.shape)
            credit = np.maximum(self._scores[chosen] - scores, 0)
        if (by_votes := self._trust[chosen] == 0).any():
            credit[:, by_votes] = self._votes[:, chosen[by_votes]]
        credit *= has_reason
        credit = (credit + _LEAST_SHARE * credit.sum(axis=0) + 1e-9) * has_reason
        shares = credit / np.maximum(credit.sum(axis=0), 1e-9) / boosts
        shares[FRIENDS] += 1 - 1 / boosts
        return shares

    @cached_property
    def _other_kinds(self) -> NDArray:
        assert self._ranker
        kinds = [name.partition(".")[0] for name in self._ranker.names.ids]
        return np.array(kinds)[:, None] != np.array(KINDS)

    @cached_property
    def _votes(self) -> NDArray:
        """kinds × candidates, a listener's best of each kind getting that kind's fixed weight."""
        evidence = self.evidence
        batch, relative, trends = (
            evidence.batch,
            evidence.candidates.relative,
            evidence.artifacts.trends,
        )
        taste, items, nearby = evidence.by_neighbours, evidence.by_history, evidence.by_nearby
        near = relative(evidence.sum(nearby, np.sqrt(batch.nearby.values)[nearby.source]))
        by_history = [np.zeros(evidence.count)] * 3
        if (self._trust[batch.history.sizes[evidence.owners] > 0] < 1).any():
            by_history = [
                evidence.sum(taste, evidence.neighbours.values[taste.source] ** 2 * taste.values),
                evidence.sum(items, batch.history.values[items.source] * evidence.cosines),
                evidence.tag_likeness[2],
            ]
        votes = (
            *by_history,
            evidence.friend_counts.astype(np.float64),
            near + 1.3 * relative(evidence.local_shares),
            trends.monthly[evidence.rows] if trends else np.zeros(evidence.count),
        )
        return np.array([*map(relative, votes)]) * _FIXED_WEIGHTS[:, None]
