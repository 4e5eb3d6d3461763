"""From a model's candidates to a finished list: novelty, discovery, the fill, variety and names."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.models import Candidate, GraphView, Model, Query
from graphrec.models.query import LONGEST_LIST
from graphrec.recommend.novelty import Familiar, Sieve, drop_dead_ends, list_most_heard
from graphrec.recommend.reranking import favour_rare, fuse, rescale
from graphrec.recommend.steering import Steering
from graphrec.recommend.tagging import add_tag_reasons, rank_by_tags
from graphrec.results import Reason, Recommendation, ResultList

# Steps that reorder a list choose from at least this many of the model's best.
POOL = 200
_REORDERED = 30  # the same for steering, which must not take much longer than a plain list
_GLANCE = 25  # songs that are tried first, where only variety reorders them


class Request(NamedTuple):
    """One listener's query, and what they know under any spelling."""

    query: Query
    familiar: Familiar


def recommend(
    model: Model, view: GraphView, query: Query, familiar: Familiar, steering: Steering
) -> ResultList[Recommendation]:
    """The list for `query.profile`, with names and reasons, and without what is `familiar`."""
    return recommend_many(model, view, [Request(query, familiar)], steering)[0]


def recommend_many(
    model: Model, view: GraphView, requests: Sequence[Request], steering: Steering
) -> list[ResultList[Recommendation]]:
    """`recommend` for requests that differ only in their listeners, whom a model may batch."""
    view = view.limit_to(steering.allowed)
    steered = [_with_profile(one, steering.steer_profile(one.profile)) for one, _ in requests]
    plans = [_steer(model, view, query, steering) for query in steered]
    offers, pool = None, pool_size(model, view.level, plans[0][0])
    glance = _GLANCE if _needs_only_variety(plans[0][0], steering) else pool
    # Fusing lists needs their reasons at once.
    if len(plans[0]) == 1 and not steering.alike:
        offers = model.offer(view, [own for (own,) in plans], min(glance, pool))
    sieves = [Sieve(view, familiar, *steering.named) for _, familiar in requests]
    lists = []
    for at, (queries, sieve) in enumerate(zip(plans, sieves, strict=True)):
        best = partial(offers.best, at) if offers else None
        offer = partial(_offer, model, view, queries, steering, best)
        listed = _glance(model, queries[0].n, sieve, offer) if offers and glance < pool else None
        whole = steered[at].profile
        lists.append(listed or _choose(model, view, queries, steering, sieve, offer, whole))
    for listed, queries in zip(lists, plans, strict=True):
        _order_reasons(listed, queries[-1].profile)
    if offers:
        offers.explain(lists)
    return [*map(partial(_present, view, steering), lists, sieves)]


def _with_profile(query: Query, profile: Profile) -> Query:
    return query if profile is query.profile else replace(query, profile=profile)


def _steer(model: Model, view: GraphView, query: Query, steering: Steering) -> list[Query]:
    """What to ask the model: the listener's own query, after any for their likes."""
    profile = query.profile
    if query.exclude:
        profile = replace(profile, hidden=[*profile.hidden, *query.exclude])
    screen = partial(drop_dead_ends, view) if model.needs_shared_items else lambda same: same
    queries = [_with_profile(query, screen(profile))]
    if profile.id and steering.liked:
        # The likes get a list of their own, so they weigh alike for any model and any history.
        likes = dict.fromkeys(steering.liked, 1)
        others = [item for item in profile.excluded if item not in likes]
        liking = screen(Profile("", likes, hidden=others))
        queries.insert(0, replace(query, beta=0.0, profile=liking))
    return queries


def _needs_only_variety(query: Query, steering: Steering) -> bool:
    return query.n <= 10 and not (query.discover or steering.factors or steering.tags)


def _glance(
    model: Model, n: int, sieve: Sieve, offer: Callable[[int], list[Candidate]]
) -> list[Candidate] | None:
    """What `_choose` would give, if the first few songs have enough artists for a short list."""
    found = sieve.take(offer, _GLANCE, n)
    varied = vary([sieve.artists.get(item.id) for item in found], model.settings.per_artist, 1)
    return [found[at] for at in varied[:n]] if len(varied) >= n else None


def _choose(
    model: Model,
    view: GraphView,
    queries: Sequence[Query],
    steering: Steering,
    sieve: Sieve,
    offer: Callable[[int], list[Candidate]],
    whole: Profile,
) -> list[Candidate]:
    """The items to list, in order. `whole` still has its dead ends, whose tags may lead on."""
    query = queries[-1]
    pool = pool_size(model, view.level, query)
    # A pool that lacks a few is not worth scoring again.
    enough = max(query.n, pool * 3 // 4)
    found = sieve.take(offer, pool, enough)

    if query.fallback and len(found) < pool and view.allowed.only and steering.tag_index:
        rest = view.allowed.only.difference(query.profile.excluded, (item.id for item in found))
        taste = Profile("", dict.fromkeys(steering.liked, sys.maxsize) | whole.plays)
        weights = steering.weigh(view, rest - view.allowed.without)
        ranked = rank_by_tags(view, steering.tag_index, taste, weights, bool(query.group))
        found += sieve.take(ranked, pool - len(found))
    # Fused lists have each leaned toward the long tail already.
    last = replace(query, discover=0.0) if len(queries) > 1 else query
    return finish(found, model, view, last, sieve)


def _order_reasons(listed: Sequence[Candidate], profile: Profile) -> None:
    for item in listed:
        for reason in item.because:
            # Only friends are named to a listener, so a model's word is not enough.
            if reason.kind == "friend" and reason.id not in profile.friends:
                reason.kind = "neighbour"
            reason.contribution = float(reason.contribution)
        # Sums differ in their last digits from store to store.
        item.because.sort(key=lambda why: (-float(f"{why.contribution:.9g}"), why.id))


def _present(
    view: GraphView, steering: Steering, listed: list[Candidate], sieve: Sieve
) -> ResultList[Recommendation]:
    """The list with the names of its items and of their reasons."""
    if steering.tags and steering.tag_index:
        add_tag_reasons(listed, view, steering.tag_index, steering.tags)
    known, artists = sieve.known, sieve.artists
    nameless = [reason for item in listed for reason in item.because if not reason.name]
    known |= view.describe(_ids_of(nameless, view.level).difference(known))
    places = view.location_names(_ids_of(nameless, "place"))
    for reason in nameless:
        if reason.kind == view.level and reason.id in known:
            reason.name = known[reason.id][0]
        else:
            reason.name = places.get(reason.id, reason.id) if reason.kind == "place" else reason.id
    return ResultList(
        (
            Recommendation(
                rank,
                item.id,
                known[item.id][0],
                float(item.score),
                item.fallback,
                item.because,
                artists[item.id][1] if item.id in artists else None,
            )
            for rank, item in enumerate(listed, 1)
        ),
        of=Recommendation,
    )


def _offer(
    model: Model,
    view: GraphView,
    queries: Sequence[Query],
    steering: Steering,
    best: Callable[[int], list[Candidate]] | None,
    n: int,
) -> list[Candidate]:
    """The model's best `n` for one query or for several together, after the unlikes."""
    reordered = len(queries) > 1 or steering.tags
    depth = min(max(n, _REORDERED if reordered else 0) + len(steering.factors), LONGEST_LIST)
    if best:
        found, others = best(depth), []
    else:
        # Lists that are fused may have the same stranger among their reasons.
        asked = (replace(one, n=depth, name_strangers=True) for one in queries)
        found, *others = (model.best_candidates(view, one) for one in asked)
    uncounted = [item for item in chain(found, *others) if item.listeners is None]
    known = view.describe({item.id for item in uncounted}) if uncounted else {}
    for item in uncounted:
        item.listeners = known[item.id][1] if item.id in known else 0
    own = queries[-1]
    if others:  # or a like of Miles Davis would bring The Beatles, whom his listeners also play
        found = favour_rare(found, max(own.discover, 0.5))
    if steering.alike and model.needs_shared_items:
        found = fuse([found, _list_alike(view, steering, own.profile, depth)], ())
    if others:
        found = fuse([found, favour_rare(others[0], own.discover)], set(own.profile.friends))
    if steering.factors or steering.tags:
        found = rescale(found, steering.weigh(view, [item.id for item in found]).values())
    if view.allowed.only is not None:  # tags make a better fill than popularity does
        found = [item for item in found if not item.fallback]
    return found[:n]


def _list_alike(view: GraphView, steering: Steering, profile: Profile, n: int) -> list[Candidate]:
    """The best `n` for the likes that have too few listeners, by their artists and tags."""
    assert steering.tag_index
    new = [item for item in steering.alike.difference(profile.excluded) if item in view.allowed]
    likes = Profile("", dict.fromkeys(steering.lone, 1))
    found = rank_by_tags(view, steering.tag_index, likes, dict.fromkeys(new, 1.0), True)(n)
    for reason in chain(*(item.because for item in found)):
        reason.contribution = 1.0  # fusing makes them equal shares of the score
    return found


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
        found = favour_rare(found, query.discover)
    missing = pool_size(model, view.level, query) - len(found)
    if query.fallback and missing > 0 and view.allowed.only is None:
        taken = [*query.profile.excluded, *(item.id for item in found)]
        fill = sieve.most_heard if sieve else partial(list_most_heard, view)
        found = found + fill(taken, missing)
    if view.level == "song" and (per_artist := model.settings.per_artist):
        artists = sieve.artists if sieve else view.artists_of([item.id for item in found])
        varied = vary([artists.get(item.id) for item in found], per_artist, query.n)
        found = [found[at] for at in varied]
    return found[: query.n]


def _ids_of(reasons: Sequence[Reason], kind: str) -> set[str]:
    return {reason.id for reason in reasons if reason.kind == kind}


def vary(artists: Sequence[Hashable | None], per_artist: int, n: int) -> list[int]:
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
