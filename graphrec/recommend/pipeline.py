"""From a model's candidates to a finished list: novelty, discovery, the fill, variety and names."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from graphrec.data.vocabulary import Level
from graphrec.models import Candidate, GraphView, Model, Query
from graphrec.recommend.novelty import Familiar, Sieve, drop_dead_ends, list_most_heard
from graphrec.results import Reason, Recommendation, ResultList
from graphrec.similarity.ties import round_scores

# Steps that reorder a list choose from at least this many of the model's best.
POOL = 200


def recommend(
    model: Model, view: GraphView, query: Query, familiar: Familiar
) -> ResultList[Recommendation]:
    """The list for `query.profile`, with names and reasons, and without what is `familiar`."""
    if model.needs_shared_items:
        query = replace(query, profile=drop_dead_ends(view, query.profile))
    if query.exclude:
        hidden = [*query.profile.hidden, *query.exclude]
        query = replace(query, profile=replace(query.profile, hidden=hidden))
    view = view.limit_to(query.allowed)
    pool, sieve = pool_size(model, view.level, query), Sieve(view, familiar)
    # A pool that lacks a few is not worth scoring again.
    enough = max(query.n, pool * 3 // 4)
    found = sieve.take(lambda n: model.best_candidates(view, replace(query, n=n)), pool, enough)
    known, artists = sieve.known, sieve.artists
    for item in found:
        item.listeners = known[item.id][1] if item.listeners is None else item.listeners

    listed = finish(found, model, view, query, sieve)
    reasons = [reason for item in listed for reason in item.because]
    names = {
        view.level: {key: name for key, (name, _) in known.items()},
        "place": view.location_names(_ids_of(reasons, "place")),
    }
    friends = set(query.profile.friends)
    for reason in reasons:
        # Only friends are named to a listener, so a model's word is not enough.
        if reason.kind == "friend" and reason.id not in friends:
            reason.kind = "neighbour"
        reason.contribution = float(reason.contribution)
        reason.name = reason.name or names.get(reason.kind, {}).get(reason.id, reason.id)
    return ResultList(
        (
            Recommendation(
                rank,
                item.id,
                known[item.id][0],
                float(item.score),
                item.fallback,
                # Sums differ in their last digits from store to store.
                sorted(item.because, key=lambda why: (-float(f"{why.contribution:.9g}"), why.id)),
                artists[item.id][1] if item.id in artists else None,
            )
            for rank, item in enumerate(listed, 1)
        ),
        of=Recommendation,
    )


def reorders(model: Model, level: Level, query: Query) -> bool:
    """Whether `finish` may change the model's order."""
    return bool(query.discover or (level == "song" and model.settings.per_artist))


def pool_size(model: Model, level: Level, query: Query) -> int:
    """How many candidates `finish` takes for a list of `query.n`."""
    return max(query.n, POOL) if reorders(model, level, query) else query.n


def finish(
    found: list[Candidate], model: Model, view: GraphView, query: Query, sieve: Sieve | None = None
) -> list[Candidate]:
    """The `query.n` items to list, from the model's pool. It changes the candidates' scores.

    Evaluation has no `sieve`: it goes by ids alone, as the peers that it is compared with do.
    """
    if query.discover and found:
        factors = np.maximum([item.listeners or 0 for item in found], 1) ** -float(query.discover)
        for item, factor in zip(found, factors.tolist(), strict=True):
            if item.score < 0:  # shrinking it would lift a popular item
                factor = 1 / factor
            item.score *= factor
            for reason in item.because:
                reason.contribution *= factor
        order = np.argsort(-round_scores([item.score for item in found]), kind="stable")
        found = [found[at] for at in order.tolist()]
    if query.fallback and (missing := pool_size(model, view.level, query) - len(found)):
        taken = [*query.profile.excluded, *(item.id for item in found)]
        fill = sieve.most_heard if sieve else partial(list_most_heard, view)
        found = found + fill(taken, missing)
    if view.level == "song" and (per_artist := model.settings.per_artist):
        artists = sieve.artists if sieve else view.artists_of([item.id for item in found])
        varied = _vary([artists.get(item.id) for item in found], per_artist, query.n)
        found = [found[at] for at in varied]
    return found[: query.n]


def _ids_of(reasons: Sequence[Reason], kind: str) -> set[str]:
    return {reason.id for reason in reasons if reason.kind == kind and not reason.name}


def _vary(artists: Sequence[Hashable | None], per_artist: int, n: int) -> list[int]:
    """At least `n` indices, ordered so that each ten admit `per_artist` songs by one artist."""
    waiting = list(range(len(artists)))
    order: list[int] = []
    while waiting and len(order) < n:
        listed: Counter[Hashable] = Counter()
        ten: list[int] = []
        passed: list[int] = []
        for song in waiting:
            if len(ten) == 10:
                break
            listed[artists[song]] += 1
            admitted = artists[song] is None or listed[artists[song]] <= per_artist
            (ten if admitted else passed).append(song)
        order += ten
        waiting = passed + waiting[len(ten) + len(passed) :]
    return order
