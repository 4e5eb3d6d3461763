"""The features of each candidate of one query, for training and for scoring alike."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphrec.geo.mixtures import components
from graphrec.models.als import unit_rows
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import UserContext, Weighted
from graphrec.models.auto.retrieval import Retriever, collect_candidates, find_neighbours
from graphrec.models.fitted import Entries, take_row, take_rows

Columns = Iterator[tuple[str, NDArray | float]]


class Features:
    """Collects one query's candidates, and computes their features.

    `by_neighbours`, `by_nearby` and `by_friends` are users × candidates. `cooccurrence`, `cosines`,
    `ease` and `tag_cosines` are history × candidates. A feature's name starts with its kind, one of
    `scoring.KINDS`, or with `any`.
    """

    def __init__(
        self, artifacts: Artifacts, context: UserContext, retriever: Retriever, depth: int
    ) -> None:
        self.artifacts, self.context = artifacts, context
        self.neighbours = find_neighbours(artifacts, context)
        self.items = collect_candidates(artifacts, context, self.neighbours, retriever, depth)
        self.rows = np.minimum(self.items, artifacts.unseen_row)
        self.listeners = artifacts.listeners[self.rows]
        width = max(artifacts.unseen_row, context.friends_heard.columns.max(initial=0)) + 1
        self._column = np.full(max(width, self.items.max(initial=0) + 1), -1, np.int32)
        self._column[self.items] = np.arange(len(self.items))

        known = context.history.rows
        self.by_neighbours = self._heard_by(self.neighbours.rows)
        self.by_nearby = self._heard_by(context.nearby.rows)
        self.by_friends = np.sign(self._to_dense(context.friends_heard, len(context.friends)))
        self.cooccurrence = self._to_dense(take_rows(artifacts.cooccurrence, known), len(known))
        sizes = np.sqrt(artifacts.listeners[known, None] * self.listeners, dtype=np.float32)
        self.cosines = self.cooccurrence / (sizes + 3)
        self.ease = None
        if artifacts.ease is not None:
            self.ease = self._to_dense(take_rows(artifacts.ease, known), len(known))
        self.region_listeners = np.zeros((2, len(self.items)))
        for level, region in enumerate(context.regions):
            if artifacts.region_items is not None and region >= 0:
                heard, counts = take_row(artifacts.region_items, region)
                at = np.minimum(np.searchsorted(heard, self.items), len(heard) - 1)
                self.region_listeners[level] = counts[at] * (heard[at] == self.items)
        self.tag_cosines = None
        if artifacts.tag_embeddings is not None:
            self.tag_cosines = (
                artifacts.tag_embeddings[known] @ artifacts.tag_embeddings[self.rows].T
            )

    def to_table(self) -> tuple[list[str], NDArray]:
        """Names, and a features × candidates table. The history must not be empty."""
        found = [*self._general(), *self._taste(), *self._items()]
        found += [*self._tags(), *self._friends(), *self._places()]
        table = np.empty((len(found), len(self.items)), np.float32)
        for row, (_, values) in zip(table, found, strict=True):
            row[:] = values
        return [name for name, _ in found], table

    def _general(self) -> Columns:
        known = self.context.history.rows
        log_popularity = np.log(self.artifacts.listeners[known])
        yield "any.listeners", np.log(self.listeners)
        yield "any.mean_strength", self.artifacts.mean_strength[self.rows]
        yield "any.items", np.log(len(known))
        yield "any.log_popularity", log_popularity.mean()
        yield "any.log_popularity_spread", log_popularity.std()

    def _taste(self) -> Columns:
        weights = self.neighbours.weights
        nearest = weights.max(initial=1e-9)
        relative = (weights / nearest).astype(np.float32)
        heard = np.sign(self.by_neighbours)
        yield "any.nearest", np.sqrt(nearest)
        yield "any.tenth", np.sqrt(weights[:10].min(initial=nearest))
        yield "taste.count", np.log1p(heard.sum(axis=0))
        yield "taste.best", (heard * relative[:, None]).max(axis=0, initial=0)
        yield from _weighted_mean("taste.wide", relative**2, self.by_neighbours)
        yield from _weighted_mean("taste.close", relative**5, heard)
        yield from _weighted_mean("taste.few", 1 / (np.arange(len(weights)) + 5) ** 1.5, heard)

    def _items(self) -> Columns:
        artifacts = self.artifacts
        known, strength = self.context.history
        # The smoothed probability of the candidate, given each item of the history.
        conditional = self.cooccurrence / (artifacts.listeners[known, None] + 2).astype(np.float32)
        yield "items.count", np.log1p(np.sign(self.cooccurrence).sum(axis=0))
        yield "items.best", np.sqrt(self.cosines.max(axis=0))
        yield "items.best_follows", np.sqrt(conditional.max(axis=0))
        yield "items.best_cooccurrence", np.log1p(self.cooccurrence.max(axis=0))
        yield from _weighted_mean("items.cosine", strength, self.cosines)
        yield from _weighted_mean("items.cosine3", strength, self.cosines**2 * self.cosines)
        yield from _weighted_mean("items.follows", strength, conditional**2)
        if self.ease is not None:
            yield from _with_relative("items.ease", strength @ self.ease)
            yield "items.ease_best", np.sqrt(self.ease.max(axis=0))
        if artifacts.factors:
            mine, theirs = artifacts.factors.vectors[known], artifacts.factors.vectors[self.rows]
            scores = theirs @ (artifacts.factors.fold_in(known, strength) @ mine).astype(np.float32)
            yield from _with_relative("items.als", np.maximum(scores, 0))
            yield from _with_relative("items.als_plain", np.maximum(theirs @ (strength @ mine), 0))
            cosines = unit_rows(mine) @ unit_rows(theirs).T
            yield from _pool_cosines("items.als_angle", strength, cosines)
        if artifacts.artists is not None:
            artists = artifacts.artists[self.rows]
            same = (artifacts.artists[known, None] == artists) & (artists >= 0)
            yield "items.artist", np.log1p(strength @ same)
            yield "items.artist_share", np.sqrt(same.mean(axis=0))

    def _tags(self) -> Columns:
        if self.tag_cosines is not None:
            strength = self.context.history.weights
            yield "any.tagged", self.tag_cosines.any(axis=0)
            yield from _pool_cosines("tags.angle", strength, self.tag_cosines)
            yield from _weighted_mean("tags.both", strength, self.cosines * self.tag_cosines**2)

    def _friends(self) -> Columns:
        friendships, friends = self.artifacts.friendships, self.context.friends
        if friendships is None:
            return
        source, items, _ = self.context.friends_heard
        known = np.zeros(len(self._column))
        known[self.context.history.rows] = 1
        shared = np.bincount(source, known[items], len(friends))
        sizes = np.bincount(source, minlength=len(friends)) + 5
        similarity = shared / np.sqrt(sizes * len(self.context.history.rows))
        yield "any.friends", np.log1p(len(friends))
        yield "any.friends_alike", similarity.sum() / max(len(friends), 1)
        yield "friends.count", np.log1p(self.by_friends.sum(axis=0))
        yield "friends.best", (self.by_friends * similarity[:, None]).max(axis=0, initial=0)
        yield from _weighted_mean("friends.alike", (similarity + 0.02) ** 2, self.by_friends)

        mutual = np.bincount(take_rows(friendships, friends[friends >= 0]).columns)
        users = np.flatnonzero(mutual)
        users = users[users != self.context.row]
        degrees = friendships.indptr[users + 1] - friendships.indptr[users]
        two_hop = Weighted(users, mutual[users] / np.sqrt(degrees)).best(50)
        yield from _weighted_mean("friends.further", two_hop.weights, self._heard_by(two_hop.rows))

    def _places(self) -> Columns:
        artifacts, context = self.artifacts, self.context
        if artifacts.mixtures is not None:
            closeness = np.zeros(len(self.neighbours.rows))
            if context.mixture is not None:
                closeness = _closeness(context.mixture, artifacts.mixtures[self.neighbours.rows])
            weights = closeness * self.neighbours.weights**2
            yield "any.located", context.mixture is not None
            yield "any.closeness", closeness.sum() / max(len(closeness), 1)
            yield from _weighted_mean(
                "places.nearby", np.sqrt(context.nearby.weights), self.by_nearby
            )
            yield from _weighted_mean("places.alike", weights, self.by_neighbours)
            heard = np.sign(self.by_neighbours)
            yield "places.closeness", closeness @ heard / (heard.sum(axis=0) + 0.5)
        if artifacts.residents is not None:
            for level, region in enumerate(context.regions):
                residents = artifacts.residents[region] if region >= 0 else 0
                expected = self.listeners * (residents / len(artifacts.profile_sizes))
                yield f"any.residents{level}", np.log1p(residents)
                local = self.region_listeners[level]
                yield f"places.lift{level}", np.log((local + 1) / (expected + 1))
                yield f"places.local{level}", local / (self.listeners + 1)

    def _heard_by(self, users: NDArray) -> NDArray:
        return self._to_dense(take_rows(self.artifacts.user_items, users), len(users))

    def _to_dense(self, entries: Entries, height: int) -> NDArray:
        # Entries for other items all land in a spare last column.
        table = np.zeros((height, len(self.items) + 1), np.float32)
        table[entries.source, self._column[entries.columns]] = entries.values
        return table[:, :-1]


def _weighted_mean(name: str, weights: NDArray, table: NDArray) -> Columns:
    return _with_relative(name, (weights / (weights.sum() + 1e-12)).astype(np.float32) @ table)


def _with_relative(name: str, scores: NDArray) -> Columns:
    """Two features: the root of a score, and that root divided by the query's largest."""
    roots = np.sqrt(scores)
    yield name, roots
    yield f"{name}_relative", roots / (roots.max() + 1e-12)


def _pool_cosines(name: str, strength: NDArray, cosines: NDArray) -> Columns:
    squares = np.maximum(cosines, 0) ** 2
    shares = (strength / strength.sum()).astype(np.float32)
    yield f"{name}_best", squares.max(axis=0)
    yield f"{name}_mean", shares @ cosines
    yield f"{name}_near", np.sqrt(np.sqrt(shares @ (squares * squares)))


def _closeness(mixture: NDArray, others: NDArray) -> NDArray:
    """From 0 to 1: how near a listen of the user's tends to be to one of each other's."""
    mine, theirs = components(mixture.astype(np.float32))[0], components(others)
    km = np.linalg.norm(theirs[:, :, None, 1:4] - mine[:, 1:4], axis=3)
    return np.nan_to_num(((1 / (1 + km / 20)) @ mine[:, 0] * theirs[..., 0]).sum(axis=1))
