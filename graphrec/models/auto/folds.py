"""Inner folds: a part of some users' items is hidden, and lists are made as if to find it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.holdout.splits import without
from graphrec.models.auto.asker import NO_ENTRIES, NO_ROWS, NOBODY, Asker, Weighted
from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.knowledge import Knowledge
from graphrec.models.auto.matrices import MatrixRoutes, asker_at
from graphrec.models.auto.routes import DEPTH
from graphrec.models.base import Fitted
from graphrec.models.dataset import Dataset, matrix

FOLDS = 5
_NEWCOMERS = 0.15  # the share of users who also ask as if they had just arrived


class InnerFold(NamedTuple):
    data: Dataset
    held: csr_array  # users × the fold's items

    @property
    def askers(self) -> NDArray:
        return np.flatnonzero(np.diff(self.held.indptr) * np.diff(self.data.plays.indptr))


class Lesson(NamedTuple):
    features: NDArray  # features × candidates
    wanted: NDArray


def inner_folds(data: Dataset, lists: int, random: np.random.Generator) -> Iterator[InnerFold]:
    """Each fifth of a sample of users' items in turn, until there are enough lists."""
    sizes = np.diff(data.plays.indptr)
    users = np.sort(random.permutation(np.flatnonzero(sizes >= 2))[:lists])
    theirs = data.plays[users].tocoo()
    shuffled = np.lexsort((random.random(theirs.nnz), theirs.row))
    user, item = users[theirs.row[shuffled]], theirs.col[shuffled]
    fold_of = np.arange(len(user)) % FOLDS
    user_ids, item_ids = (pl.Series(ids.ids, dtype=pl.String) for ids in (data.users, data.items))
    for fold in range(min(FOLDS, round(lists / len(users))) if len(users) else 0):
        chosen = fold_of == fold
        pairs = pl.DataFrame({"user": user_ids[user[chosen]], "item": item_ids[item[chosen]]})
        rest = Dataset(without(data.listening, data.level, pairs), data.level)
        yield InnerFold(rest, matrix(pairs.cast(pl.Categorical), rest.users, rest.items))


def lessons_of(fold: InnerFold, fitted: Fitted, random: np.random.Generator) -> Iterator[Lesson]:
    knowledge = Knowledge(fitted.arrays)
    for user in fold.askers.tolist():
        held = fold.held.indices[slice(*fold.held.indptr[user : user + 2])]
        askers = [asker_at(fold.data, fitted, knowledge, user, knowledge.circles is not None)]
        if random.random() < _NEWCOMERS:
            askers.append(_just_arrived(askers[0], random))
        for asker in askers:
            routes = MatrixRoutes(fitted, knowledge, asker)
            evidence = Evidence(knowledge, asker, routes, DEPTH)
            if len(evidence.items):
                wanted = np.isin(evidence.items, held, kind="sort")
                yield Lesson(evidence.features()[1], wanted)


def _just_arrived(asker: Asker, random: np.random.Generator) -> Asker:
    """The same person with a few favourites, and perhaps with no friends or less of a place."""
    items, liking = asker.liked
    count = min(random.choice([1, 1, 2, 2, 3, 5, 8]), len(items))
    typed = random.choice(items, count, replace=False, p=liking / liking.sum())
    asker = replace(asker, liked=Weighted(typed, np.ones(count)), alike=None)
    if random.random() < 0.75:
        asker = replace(asker, friends=NO_ROWS, friends_heard=NO_ENTRIES)
    told = random.choice(["nothing", "country", "place"])
    if told != "place":
        country = asker.regions[1] if told == "country" else -1
        asker = replace(asker, nearby=NOBODY, mixture=None, regions=np.array([-1, country]))
    return asker
