"""The features of each candidate, for training, batches and single lists alike.

A feature's name starts with its kind, one of `scoring.KINDS`, or with `any`.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.mixtures import components
from graphrec.models.als import Factors
from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.rows import Rows, sum_at
from graphrec.models.fitted import Entries
from graphrec.models.trends import HALF_LIVES

Columns = Iterator[tuple[str, NDArray]]

UPTAKE = (
    "time.growth",
    "any.past_growth",
    "any.spread_in_time",
    "any.fans_items",
    "any.fans_strength",
)
_FRIENDS_OF_FRIENDS = 30


def describe_candidates(evidence: Evidence) -> dict[str, NDArray]:
    """Each feature that the build has the data for, with one number a candidate."""
    found = dict(_general(evidence))
    for describe in _taste, _items, _factors, _tags, _friends, _positions, _regions, _time:
        found |= describe(evidence)
    found |= _surroundings(evidence, found["taste.wide_relative"] * found["items.cosine_relative"])
    return found


def _general(evidence: Evidence) -> Columns:
    history, owners = evidence.batch.history, evidence.owners
    popularity = np.log(evidence.artifacts.listeners[history.columns])
    mean = history.mean(popularity)
    yield "any.listeners", np.log(evidence.listeners)
    yield "any.rarity", 1 / evidence.listeners
    yield "any.mean_strength", evidence.artifacts.mean_strength[evidence.rows]
    yield "any.items", np.log(history.sizes + 0.3)[owners]
    yield "any.popularity", mean[owners]
    yield "any.spread", np.sqrt(history.mean((popularity - mean[history.owners]) ** 2))[owners]


def _taste(evidence: Evidence) -> Columns:
    neighbours, links = evidence.neighbours, evidence.by_neighbours
    relative, places = neighbours.relative(neighbours.values), neighbours.places
    counts, squares = evidence.tally(links), relative * relative
    yield "any.nearest", np.sqrt(neighbours.max(neighbours.values))[evidence.owners]
    yield (
        "any.ten_nearest",
        np.sqrt(neighbours.sum(neighbours.values * (places < 10)))[evidence.owners],
    )
    yield "taste.count", np.log1p(counts)
    yield "taste.of_listeners", counts / (evidence.listeners + 1)
    yield "taste.best", evidence.max(links, relative[links.source])
    yield from _vote(evidence, "taste.wide", neighbours, squares, links, links.values)
    yield from _vote(evidence, "taste.close", neighbours, squares * squares * relative, links)
    yield from _vote(evidence, "taste.few", neighbours, (places + 5.0) ** -1.5, links)
    sizes = evidence.artifacts.profile_sizes[neighbours.columns]
    yield from _vote(evidence, "taste.walk", neighbours, relative / np.sqrt(sizes + 5), links)


def _items(evidence: Evidence) -> Columns:
    artifacts, history, links = evidence.artifacts, evidence.batch.history, evidence.by_history
    strength, cosines = history.values, evidence.cosines
    # The smoothed probability of the candidate, given each item of the history.
    follows = links.values / (artifacts.listeners[history.columns] + 2)[links.source]
    yield "items.count", np.log1p(evidence.tally(links))
    yield "items.best", np.sqrt(evidence.max(links, cosines))
    yield "items.best_follows", np.sqrt(evidence.max(links, follows))
    yield "items.best_cooccurrence", np.log1p(evidence.max(links, links.values))
    yield from _vote(evidence, "items.cosine", history, strength, links, cosines)
    yield from _vote(evidence, "items.cosine3", history, strength, links, cosines**2 * cosines)
    yield from _vote(evidence, "items.follows", history, strength, links, follows**2)
    if artifacts.ease is not None:
        weights = history.link(artifacts.ease, evidence.candidates)
        yield from _vote(evidence, "items.ease", history, strength, weights, weights.values)
    if artifacts.artists is not None:
        by_song = Rows(history.starts, artifacts.artists[history.columns], strength)
        played = Rows.add([by_song.where(by_song.columns >= 0)])
        artists = artifacts.artists[evidence.rows]
        at = played.find(evidence.candidates.starts, artists)
        same = np.append(played.values, 0)[at] * (artists >= 0)
        yield "items.artist", np.log1p(same)
        yield "items.artist_share", np.sqrt(same / (history.sizes + 1)[evidence.owners])


def _surroundings(evidence: Evidence, promise: NDArray) -> Columns:
    """From the candidate's side: how much of what is closest to it is known, or promising."""
    artifacts, candidates, count = evidence.artifacts, evidence.candidates, evidence.count
    assert artifacts.closest is not None and artifacts.surroundings is not None
    edges = Rows.of(artifacts.closest, evidence.rows)
    totals, squares, popularity, best = artifacts.surroundings[evidence.rows].T
    starts = edges.starts[candidates.starts]
    known = np.flatnonzero(evidence.batch.history.find(starts, edges.columns) >= 0)
    owners, cosines = edges.owners[known], edges.values[known]
    share = sum_at(owners, cosines, count) / totals
    yield "any.closest_sum", np.log(totals)
    yield "any.closest_popularity", popularity
    yield "any.closest_best", best
    yield "items.around_known", np.sqrt(share)
    yield "items.around_closest", np.sqrt(sum_at(owners, cosines * cosines, count) / squares)
    yield "items.around_count", np.log1p(np.bincount(owners, minlength=count))

    # Edges between candidates. SciPy sums several columns along them in one pass.
    others = candidates.find(starts, edges.columns)
    links = Rows(edges.starts, others, edges.values).where(others >= 0).to_matrix(count)
    promise = promise * promise
    sums = links @ np.column_stack([np.ones(count), promise, share]).astype(np.float32)
    yield "items.around_offered", share + sums[:, 0] / totals
    yield "items.around_promise", np.sqrt(sums[:, 1] / totals)
    yield "items.around_further", np.sqrt(sums[:, 2] / totals)
    yield from _with_relative(evidence, "items.next_to_best", links.T @ (promise * promise))


def _factors(evidence: Evidence) -> Columns:
    if not (factors := evidence.artifacts.factors):
        return
    history, slots = evidence.batch.history, evidence.artifacts.slots
    tastes = _fold_in(factors, Rows(history.starts, slots[history.columns], history.values))
    scores, rows = np.empty((len(tastes), evidence.count, 2), np.float32), slots[evidence.rows]
    for user, offered in enumerate(evidence.candidates.spans):
        scores[:, offered] = factors.vectors.take(rows[offered], axis=1) @ tastes[:, user]
    for fit, (folded, plain) in enumerate(np.maximum(scores, 0).mT):
        yield from _with_relative(evidence, f"items.als{fit}", folded)
        yield f"items.als{fit}_plain", np.sqrt(evidence.candidates.relative(plain))


def _fold_in(factors: Factors, history: Rows) -> NDArray:
    """fits × listeners × factors × (as ALS would solve for them, as a plain sum)."""
    fits, _, size = factors.vectors.shape
    tastes = np.zeros((fits, len(history), size, 2), np.float32)
    for users, known, strength in history.pad():  # with the slot that is all zeros
        weights = np.empty((fits, *known.shape, 2), np.float32)
        weights[..., 0], weights[..., 1] = factors.fold_in(known, strength), strength
        tastes[:, users] = factors.vectors.take(known, axis=1).mT @ weights
    return tastes


def _tags(evidence: Evidence) -> Columns:
    if evidence.artifacts.tag_embeddings is not None:
        best, mean, near = evidence.tag_likeness
        yield "any.tagged", best != 0
        yield "tags.best", best
        yield "tags.mean", mean
        yield "tags.near", np.sqrt(np.sqrt(near))


def _friends(evidence: Evidence) -> Columns:
    artifacts, batch, links = evidence.artifacts, evidence.batch, evidence.by_friends
    if artifacts.friendships is None:
        return
    friends, owners = batch.friends, evidence.owners
    shared = friends.link(batch.friend_items, batch.history).source
    sizes = np.diff(batch.friend_items.indptr)[friends.columns] + 5.0
    similarity = np.bincount(shared, minlength=len(sizes)) / np.sqrt(
        sizes * (batch.history.sizes[friends.owners] + 1)
    )
    yield "any.friends", np.log1p(friends.sizes)[owners]
    yield "any.friends_alike", friends.mean(similarity)[owners]
    yield "friends.count", np.log1p(evidence.friend_counts)
    yield "friends.best", evidence.max(links, similarity[links.source])
    yield from _vote(evidence, "friends.alike", friends, (similarity + 0.02) ** 2, links)

    mutual = evidence.known_friends @ artifacts.friendships
    degrees = np.diff(artifacts.friendships.indptr)[mutual.columns]
    is_other = mutual.columns != batch.users[mutual.owners]
    further = mutual.with_values(mutual.values * is_other / np.sqrt(degrees + 1))
    further = further.best(_FRIENDS_OF_FRIENDS).sort()
    heard = further.link(artifacts.user_items, evidence.candidates)
    yield from _vote(evidence, "friends.further", further, further.values, heard, heard.values)


def _positions(evidence: Evidence) -> Columns:
    artifacts, batch, neighbours = evidence.artifacts, evidence.batch, evidence.neighbours
    if artifacts.mixtures is None:
        return
    links, nearby = evidence.by_neighbours, batch.nearby
    mine = components(batch.mixtures)[neighbours.owners]
    closeness = _closeness(mine, artifacts.place_components[neighbours.columns])
    yield "any.located", np.isfinite(batch.mixtures[:, 0])[evidence.owners]
    yield "any.closeness", neighbours.mean(closeness)[evidence.owners]
    yield from _vote(evidence, "places.nearby", nearby, np.sqrt(nearby.values), evidence.by_nearby)
    yield from _vote(evidence, "places.alike", neighbours, closeness * neighbours.values**2, links)
    total = evidence.sum(links, closeness[links.source])
    yield "places.closeness", total / (evidence.tally(links) + 0.5)


def _regions(evidence: Evidence) -> Columns:
    artifacts, batch, owners = evidence.artifacts, evidence.batch, evidence.owners
    if artifacts.residents is None or artifacts.homes is None:
        return
    residents = np.append(artifacts.residents, 0)[batch.regions]
    shares = residents / len(artifacts.profile_sizes)
    for level, local in enumerate(evidence.local_listeners):
        expected = evidence.listeners * shares[owners, level]
        yield f"any.residents{level}", np.log1p(residents[:, level])[owners]
        yield f"places.lift{level}", np.log((local + 2) / (expected + 2))
        yield f"places.local{level}", local / (evidence.listeners + 1)
    lifts = evidence.local_shares / evidence.listeners * len(artifacts.profile_sizes)
    yield "places.pooled_lift", np.log(lifts + (lifts == 0))
    neighbours, countries = evidence.neighbours, batch.regions[:, 1]
    at_home = artifacts.homes[neighbours.columns, 1] == countries[neighbours.owners]
    weights = neighbours.values**2 * (at_home & (countries >= 0)[neighbours.owners])
    yield "any.compatriots", np.log1p(neighbours.sum(weights > 0))[owners]
    yield from _vote(evidence, "places.compatriots", neighbours, weights, evidence.by_neighbours)


def _time(evidence: Evidence) -> Columns:
    artifacts, batch, rows = evidence.artifacts, evidence.batch, evidence.rows
    if not (trends := artifacts.trends):
        return
    for half_life, lifts in zip(HALF_LIVES, trends.lifts, strict=True):
        yield f"time.lift{half_life}", lifts[rows]
    yield "any.age", np.log(trends.oldest[rows] + HALF_LIVES[0])
    yield "any.listeners_age", np.log(trends.mean_age[rows] + HALF_LIVES[0])
    assert artifacts.uptake is not None
    yield from zip(UPTAKE, artifacts.uptake[:, rows], strict=True)
    neighbours = evidence.neighbours
    finds = neighbours.link(artifacts.first_played, evidence.candidates)
    lately = np.exp2(-trends.find_ages(finds.values) / HALF_LIVES[2])
    yield from _vote(evidence, "taste.lately", neighbours, neighbours.values**2, finds, lately)

    # An item that the build did not see the listener play is new to them.
    history, known = batch.history, batch.users >= 0
    played = Rows.of_sizes(known, batch.users[known], known[known]).link(
        artifacts.last_played, history
    )
    ages = np.zeros(len(history.columns), np.float32)
    ages[played.columns] = trends.find_ages(played.values)
    idle = -history.max(-ages)
    recency = history.values * np.exp2((idle[history.owners] - ages) / HALF_LIVES[2])
    yield "any.idle", np.log(idle + HALF_LIVES[0])[evidence.owners]
    yield "any.taste_age", history.mean(trends.mean_age[history.columns])[evidence.owners]
    yield from _vote(
        evidence, "items.recent", history, recency, evidence.by_history, evidence.cosines
    )
    if artifacts.friendships is not None:
        finds = evidence.friends_finds
        lately = np.exp2(-trends.find_ages(finds.values) / HALF_LIVES[2])
        yield "friends.lately", np.sqrt(evidence.sum(finds, lately))


def _vote(
    evidence: Evidence,
    name: str,
    voters: Rows,
    weights: NDArray,
    links: Entries,
    values: NDArray | None = None,
) -> Columns:
    """The weighted mean, over a listener's voters, of their links to each candidate."""
    votes = (weights / (voters.sum(weights) + 1e-12)[voters.owners])[links.source]
    if values is not None:
        votes *= values
    return _with_relative(evidence, name, evidence.sum(links, votes))


def _with_relative(evidence: Evidence, name: str, scores: NDArray) -> Columns:
    """Two features: the root of a score, and that root divided by the listener's largest."""
    roots = np.sqrt(scores.astype(np.float32))
    yield name, roots
    yield f"{name}_relative", evidence.candidates.relative(roots)


def _closeness(mine: NDArray, theirs: NDArray) -> NDArray:
    """From 0 to 1: how near a listen of one user tends to be to one of the other's."""
    mine, theirs = (np.ascontiguousarray(parts.T) for parts in (mine, theirs))
    gaps = mine[1:4, :, None] - theirs[1:4, None]
    km = np.sqrt((gaps * gaps).sum(axis=0))
    near = mine[0, :, None] * theirs[0, None] / (1 + km / 20)
    return np.nan_to_num(sum(near.reshape(9, -1)))
