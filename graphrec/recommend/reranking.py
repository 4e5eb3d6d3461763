"""Changing the order of a model's candidates. Their reasons go on adding up to their scores."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from graphrec.models import Candidate
from graphrec.similarity.ties import round_scores

_RANK_OFFSET = 5


def rescale(found: Sequence[Candidate], factors: Iterable[float]) -> list[Candidate]:
    """The candidates in their new order, each marked down by a factor above 0 and up to 1."""
    for item, factor in zip(found, factors, strict=True):
        if item.score < 0:  # shrinking it would lift the item
            factor = 1 / factor
        item.score *= factor
        for reason in item.because:
            reason.contribution *= factor
    return _best_first(found)


def favour_rare(found: Sequence[Candidate], power: float) -> list[Candidate]:
    """The candidates by score / listeners^power."""
    listeners = np.maximum([item.listeners or 0 for item in found], 1)
    return rescale(found, (listeners ** -float(power)).tolist())


def fuse(lists: Iterable[Sequence[Candidate]], friends: Collection[str]) -> list[Candidate]:
    """One list from several that count alike, whatever their scores: reciprocal rank fusion."""
    fused: dict[str, Candidate] = {}
    for found in lists:
        for rank, item in enumerate(item for item in found if not item.fallback):
            score = _RANK_OFFSET / (_RANK_OFFSET + rank) / 2
            total = sum(reason.contribution for reason in item.because)
            both = fused.setdefault(item.id, Candidate(item.id, 0.0, [], item.listeners))
            both.score += score
            reasons = {(why.kind, why.id): why for why in both.because}
            for reason in item.because:
                reason.contribution *= score / total if total else 0
                if reason.kind == "neighbour" and reason.id in friends:
                    reason.kind = "friend"
                if same := reasons.get((reason.kind, reason.id)):
                    same.contribution += reason.contribution
                else:
                    both.because.append(reason)
    return _best_first(list(fused.values()))


def _best_first(found: Sequence[Candidate]) -> list[Candidate]:
    order = np.argsort(-round_scores([item.score for item in found]), kind="stable")
    return [found[at] for at in order.tolist()]
