"""Each listener's candidates in order, with deeper ones added as longer lists are asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.retrieval import DEPTH, Retriever
from graphrec.models.auto.scoring import Scoring
from graphrec.models.query import Query


class Stage(NamedTuple):
    """The scores of one depth of retrieval, at one β."""

    scoring: Scoring
    boosts: NDArray
    users: list[int]  # the rows of the first stage's batch that it is for


class Stretch(NamedTuple):
    """The part of one listener's list that comes from one stage, best first."""

    stage: Stage
    candidates: NDArray
    items: NDArray
    scores: NDArray


class Listing:
    """A later stage ranks below an earlier one, so a short list is the start of a long one.

    `rising` says whether an item's rise may stand as its reason. A listener of whom nothing is
    known gets what is trending, as a fallback with scores of 0.
    """

    def __init__(self, first: Scoring, retriever: Retriever, query: Query, rising: bool) -> None:
        self._first, self._retriever, self._query, self._rising = first, retriever, query, rising
        count = len(first.evidence.batch)
        self.is_fallback = first.evidence.batch.is_blank
        self.stretches: list[list[Stretch]] = [[] for _ in range(count)]
        self._lengths, self._depths = np.zeros(count, int), np.full(count, DEPTH)
        self._has_more = np.ones(count, bool)
        self._add(first, np.arange(count))

    def extend(self, users: Sequence[int] | NDArray, n: int) -> None:
        """Retrieve deeper until each of these listeners has n candidates, or all there are."""
        evidence, users = self._first.evidence, np.asarray(users)
        while len(short := users[(self._lengths[users] < n) & self._has_more[users]]):
            depth = self._depths[short].min()
            short = short[self._depths[short] == depth]
            self._depths[short] *= 4
            batch = evidence.batch.take(short)
            deeper = Evidence(evidence.artifacts, batch, self._retriever, 4 * int(depth))
            self._add(Scoring(deeper), short)

    def _add(self, scoring: Scoring, users: NDArray) -> None:
        evidence, trends = scoring.evidence, scoring.evidence.artifacts.trends
        values, boosts = scoring.boost(self._query.beta)
        has_reason = evidence.is_personal
        if trends and self._rising:
            has_reason = has_reason | trends.rising[evidence.rows]
        stage, is_fallback = Stage(scoring, boosts, users.tolist()), self.is_fallback[users]
        is_listed = np.where(is_fallback[evidence.owners], self._query.fallback, has_reason)
        self._has_more[users] = evidence.has_more & (self._query.fallback | ~is_fallback)
        order = evidence.candidates.argsort(values, evidence.listeners)
        for user, span in zip(users.tolist(), evidence.candidates.spans, strict=True):
            best, earlier = order[span][is_listed[order[span]]], self.stretches[user]
            for stretch in earlier:
                best = best[~np.isin(evidence.candidates.columns[best], stretch.items, kind="sort")]
            if len(best):
                scores = values[best]
                if self.is_fallback[user]:
                    scores[:] = 0
                elif earlier:
                    scores *= min(0.99 * earlier[-1].scores[-1] / scores[0], 1)
                earlier.append(Stretch(stage, best, evidence.candidates.columns[best], scores))
                self._lengths[user] += len(best)
