"""The inner folds that the ranker learns from: the data's last months, or else random fifths."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.dataset import Dataset
from graphrec.data.matrices import matrix
from graphrec.data.splits import cut_at, hold_out
from graphrec.models.trends import has_first_listens

FOLDS = 5
# Each cut holds out the first listens between two of these quantiles.
_CUTS = (1, 0.9, 0.8, 0.7, 0.6)
_CUT_OF_A_FEW = (1, 0.8)  # where most plays have no time
_PAIRS_FOR_TWO_CUTS = 500_000  # each costs a fit
_LISTS_A_CUT = 1000
_FEWEST_IN_A_CUT = 100


class InnerFold(NamedTuple):
    """The training data less some pairs, those pairs, and the users who ask for lists."""

    data: Dataset
    held: csr_array  # users × the fold's items
    users: NDArray
    by_time: bool


def inner_folds(
    data: Dataset, lists: int, use_time: bool, random: np.random.Generator
) -> Iterator[InnerFold]:
    """Folds for at most so many lists. Each costs a fit, so past two, half of them is enough.

    Random folds make up for what the cuts by time lack.
    """
    made = 0
    for fold in _cut_by_time(data, lists, random) if use_time else ():
        yield fold
        made += len(fold.users)
    if made < lists / 5:
        yield from _cut_at_random(data, lists - 4 * made, random)


def _cut_by_time(data: Dataset, lists: int, random: np.random.Generator) -> Iterator[InnerFold]:
    """Only a fold that ends at a moment can teach what a trend is worth."""
    if data.play_times is None or not has_first_listens(data):
        return
    first = data.play_times.found
    timed, pairs = first[first > 0], data.plays.tocoo()
    shares: tuple[float, ...] = _CUTS if 4 * len(timed) >= len(first) else _CUT_OF_A_FEW
    cuts = 2 if len(first) > _PAIRS_FOR_TWO_CUTS else max(lists // _LISTS_A_CUT, 2)
    shares = shares[: cuts + 1]
    moments, most = np.quantile(timed, shares, method="lower"), -(-lists // (len(shares) - 1))
    for end, start in pairwise(moments):
        late = (first > start) & (first <= end)
        if np.count_nonzero(late) >= _FEWEST_IN_A_CUT:
            rest = Dataset(cut_at(data.listening, int(start)), data.level)
            held = matrix(
                _name_pairs(data, pairs.row[late], pairs.col[late]), rest.users, rest.items
            )
            users = random.permutation(np.flatnonzero(np.diff(held.indptr)))[:most]
            yield InnerFold(rest, held, np.sort(users), True)


def _cut_at_random(data: Dataset, lists: int, random: np.random.Generator) -> Iterator[InnerFold]:
    """Each fifth of a sample of users' items in turn."""
    sizes = np.diff(data.plays.indptr)
    users = np.sort(random.permutation(np.flatnonzero(sizes >= 2))[:lists])
    theirs = data.plays[users].tocoo()
    shuffled = np.argsort(theirs.row + random.random(theirs.nnz))
    user, item = users[theirs.row[shuffled]], theirs.col[shuffled]
    fold_of = np.arange(len(user)) % FOLDS
    room = lists / max(len(users), 1)  # for so many folds
    for fold in range(min(FOLDS, max(round(room / 2), min(int(room), 2))) if len(users) else 0):
        pairs = _name_pairs(data, user[fold_of == fold], item[fold_of == fold])
        rest = Dataset(hold_out(data.listening, data.level, pairs), data.level)
        held = matrix(pairs, rest.users, rest.items)
        yield InnerFold(rest, held, np.flatnonzero(np.diff(held.indptr)), False)


def _name_pairs(data: Dataset, users: NDArray, items: NDArray) -> pl.DataFrame:
    user_ids, item_ids = (pl.Series(ids.ids, dtype=pl.String) for ids in (data.users, data.items))
    return pl.DataFrame({"user": user_ids[users], "item": item_ids[items]}).cast(pl.Categorical)
