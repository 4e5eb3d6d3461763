"""The ranker's training data: queries on inner folds, labelled by their held-out items."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.dataset import Dataset, matrix
from graphrec.data.splits import hold_out
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.context import NO_ENTRIES, NO_ROWS, NOBODY, UserContext, Weighted
from graphrec.models.auto.features import Features
from graphrec.models.auto.matrix_retriever import MatrixRetriever, read_context
from graphrec.models.auto.retrieval import DEPTH
from graphrec.models.fitted import Fitted, take_row

FOLDS = 5
_NEWCOMERS = 0.15  # the share of users who also make a cold-start query


class InnerFold(NamedTuple):
    """The training data less some pairs, and those pairs."""

    data: Dataset
    held: csr_array  # users × the fold's items

    @property
    def test_users(self) -> NDArray:
        """The rows of those with both held-out and remaining items."""
        return np.flatnonzero(np.diff(self.held.indptr) * np.diff(self.data.plays.indptr))


class TrainingQuery(NamedTuple):
    """One query's candidates, and which of them were held out."""

    features: NDArray  # features × candidates
    labels: NDArray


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
        rest = Dataset(hold_out(data.listening, data.level, pairs), data.level)
        yield InnerFold(rest, matrix(pairs.cast(pl.Categorical), rest.users, rest.items))


def make_training_queries(
    fold: InnerFold, fitted: Fitted, random: np.random.Generator
) -> Iterator[TrainingQuery]:
    """One for each test user of the fold, and for some a second as a newcomer."""
    artifacts = Artifacts(fitted.arrays)
    use_friends = artifacts.friendships is not None
    for user in fold.test_users.tolist():
        held = take_row(fold.held, user)[0]
        contexts = [read_context(fold.data, fitted, artifacts, user, use_friends)]
        if random.random() < _NEWCOMERS:
            contexts.append(_as_newcomer(contexts[0], random))
        for context in contexts:
            retriever = MatrixRetriever(fitted, artifacts, context)
            features = Features(artifacts, context, retriever, DEPTH)
            if len(features.items):
                labels = np.isin(features.items, held, kind="sort")
                yield TrainingQuery(features.to_table()[1], labels)


def _as_newcomer(context: UserContext, random: np.random.Generator) -> UserContext:
    """The same user at a cold start: a few likes, and perhaps no friends and no exact place."""
    items, strength = context.history
    count = min(random.choice([1, 1, 2, 2, 3, 5, 8]), len(items))
    likes = random.choice(items, count, replace=False, p=strength / strength.sum())
    context = replace(context, history=Weighted(likes, np.ones(count)), stored_neighbours=None)
    if random.random() < 0.75:
        context = replace(context, friends=NO_ROWS, friends_heard=NO_ENTRIES)
    given_place = random.choice(["nothing", "country", "place"])
    if given_place != "place":
        country = context.regions[1] if given_place == "country" else -1
        context = replace(context, nearby=NOBODY, mixture=None, regions=np.array([-1, country]))
    return context
