"""Scoring lists on one fold, a batch of test users at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.categorical import ColumnVocabulary
from graphrec.data.dataset import Dataset
from graphrec.data.matrices import matrix
from graphrec.data.metrics import METRICS, find_hits
from graphrec.data.protocols import Fold, sample_ids
from graphrec.data.tables import Id
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.models import Fitted, Model, Query
from graphrec.models.fitting import fit_model
from graphrec.recommend.batches import Lists, rank_lists
from graphrec.runtime import memory, progress
from graphrec.runtime.blocks import run_blocks, run_one

USERS_IN_A_BLOCK = 256
CELLS_IN_A_BLOCK = 8_000_000  # similarities, or entries of lists
BYTES_A_CELL = 32  # with the copies made while scoring


@dataclass
class ModelMetrics:
    """One model's figures, under keys such as `ndcg@10`. Users are in the order of their ids."""

    per_user: dict[str, NDArray]
    overall: dict[str, float]  # those that describe all the lists together, such as coverage

    @classmethod
    def average(cls, folds: Sequence[Self]) -> Self:
        """The mean over folds. Every fold of a protocol tests the same users."""
        first = folds[0]
        return cls(
            {key: np.mean([fold.per_user[key] for fold in folds], 0) for key in first.per_user},
            {key: float(np.mean([fold.overall[key] for fold in folds])) for key in first.overall},
        )

    def select(self, cutoffs: Sequence[int]) -> Self:
        """The figures at these lengths of list alone."""
        ends = tuple(f"@{n}" for n in cutoffs)
        return type(self)(
            {key: values for key, values in self.per_user.items() if key.endswith(ends)},
            {key: value for key, value in self.overall.items() if key.endswith(ends)},
        )

    def means(self) -> dict[str, float]:
        """One number for each key."""
        return {key: float(values.mean()) for key, values in self.per_user.items()} | self.overall


class BatchMetrics(NamedTuple):
    """The metrics of one batch of users at one cutoff. `FoldEvaluator.combine` adds them up."""

    per_user: dict[str, NDArray]
    entries: int  # the summed length of the lists
    sums: dict[str, float]  # novelty and the like, summed over those entries
    items: NDArray  # the distinct items listed, for coverage


@dataclass(frozen=True, eq=False)
class FoldEvaluator:
    """Fits models on a fold's training rows, and measures lists against its held-out ones."""

    data: Dataset
    users: ColumnVocabulary  # those with held-out items
    truth: csr_array  # test users × the items of training: what was held out
    held_counts: NDArray  # of each test user, also counting items that training lacks
    # A cache of one fit. Models that differ only in query settings share it.
    last_fit: dict[tuple[type, str, str], Fitted] = field(default_factory=dict)

    @classmethod
    def of(cls, fold: Fold, level: Level) -> Self:
        """Turn a fold into matrices."""
        users = ColumnVocabulary.of(fold.held["user"])
        data = Dataset(fold.train, level, users)
        if not len(data.items):
            raise DataError(f"The split leaves no plays of {level}s to train on.")
        held = np.bincount(users.encode(fold.held["user"]))
        return cls(data, users, matrix(fold.held, users, data.items), held)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"last_fit": {}}

    @cached_property
    def rows(self) -> NDArray:
        """The test users' rows in `data`."""
        return self.data.users.rows_of(self.users)

    @property
    def has_friends(self) -> bool:
        """Whether the data has any friendship."""
        return self.data.listening.friendships.height > 0

    def sample(self, count: int, seed: int) -> Self:
        """The same training data and fit, with at most `count` test users."""
        ids = sample_ids(pl.Series(self.users.ids, dtype=Id), count, seed)
        users = ColumnVocabulary(ids.to_list())
        kept = self.users.rows(users.ids)
        return replace(
            self, users=users, truth=self.truth[kept], held_counts=self.held_counts[kept]
        )

    def fit(self, model: Model) -> Fitted:
        """The model's fit on the training rows, which is reused if it was the last one made."""
        key = type(model), model.name, str(model.settings.for_build())
        if key not in self.last_fit:
            self.last_fit.clear()
            with progress.task(f"Fitting {model.spec}"):
                self.last_fit[key] = fit_model(model, self.data)
        return self.last_fit[key]

    def score(self, model: Model, sizes: Sequence[int], query: Query) -> ModelMetrics:
        """The model's metrics at each length of list."""
        model.check(query)
        blocks = self.plan_blocks(model, sizes)
        job = self, model, self.fit(model), sizes, query
        # Score one user first, so that the threads do not each fill the same lazy caches.
        run_one(_score_block, job, slice(0, 1))
        return self.combine(run_blocks(_score_block, job, blocks, f"Scoring {model.spec}"), sizes)

    def plan_blocks(self, model: Model | None, sizes: Sequence[int]) -> list[slice]:
        """Batches of test users that fit in memory.

        They depend on the data alone, so sums come out alike on any number of threads.
        """
        cells = np.full(len(self.users), float(sum(sizes)))
        if model and (extra := model.count_cells(self.data, self.rows)) is not None:
            cells += extra
            advice = "Use neighbours=400." if hasattr(model.settings, "neighbours") else ""
            memory.require(cells.max() * BYTES_A_CELL, f"Scoring {model.spec}", advice)
        cells = np.maximum(cells, CELLS_IN_A_BLOCK / USERS_IN_A_BLOCK)
        _, starts = np.unique((np.cumsum(cells) - cells) // CELLS_IN_A_BLOCK, return_index=True)
        return [slice(*ends) for ends in pairwise([*starts.tolist(), len(cells)])]

    def measure(
        self, block: slice, lists: Sequence[Lists], sizes: Sequence[int]
    ) -> list[BatchMetrics]:
        """The figures of a batch of test users, given their lists at each length."""
        truth, held = self.truth[block], self.held_counts[block]
        by_friends = None
        if self.has_friends:
            by_friends = self.data.friends[self.rows[block]] @ self.data.heard
        measured = []
        for n, (items, _, fallback) in zip(sizes, lists, strict=True):
            hits = find_hits(items, truth)
            listed, counts = np.unique(items[items >= 0], return_counts=True)
            sums = {
                "novelty": float((self._novelty[listed] * counts).sum()),
                "long_tail": float(counts[self._in_long_tail[listed]].sum()),
                "fallback": float(fallback.sum()),
            }
            if by_friends is not None:
                sums["friends"] = float(find_hits(items, by_friends).sum())
            per_user = {name: metric(hits, held, n) for name, metric in METRICS.items()}
            measured.append(BatchMetrics(per_user, int(counts.sum()), sums, listed))
        return measured

    def measure_prefixes(
        self, block: slice, longest: Lists, sizes: Sequence[int]
    ) -> list[BatchMetrics]:
        """As `measure`, where each shorter list is the start of the longest."""
        return self.measure(
            block, [Lists(*(part[:, :n] for part in longest)) for n in sizes], sizes
        )

    def combine(self, blocks: Iterable[list[BatchMetrics]], sizes: Sequence[int]) -> ModelMetrics:
        """Add up what `measure` gave for every batch, in order."""
        covered = np.zeros((len(sizes), len(self.data.items)), bool)
        kept: list[list[BatchMetrics]] = [[] for _ in sizes]
        for block in blocks:
            for size, batch in enumerate(block):
                covered[size, batch.items] = True
                kept[size].append(batch._replace(items=np.empty(0)))
        total = ModelMetrics({}, {})
        for n, parts, items in zip(sizes, kept, covered, strict=True):
            for name in METRICS:
                total.per_user[f"{name}@{n}"] = np.concatenate([p.per_user[name] for p in parts])
            total.overall[f"coverage@{n}"] = float(items.mean())
            entries = max(1, sum(part.entries for part in parts))
            for name in parts[0].sums:
                total.overall[f"{name}@{n}"] = sum(part.sums[name] for part in parts) / entries
        return total

    @cached_property
    def _novelty(self) -> NDArray:
        active_users = np.count_nonzero(np.diff(self.data.plays.indptr))
        return np.log2(active_users / self.data.listeners)

    @cached_property
    def _in_long_tail(self) -> NDArray:
        """A mask of the items outside the head, which holds half of all user–item pairs."""
        listeners = self.data.listeners[self.data.by_popularity]
        last_of_head = np.searchsorted(np.cumsum(listeners), listeners.sum() / 2)
        return self.data.listeners < listeners[last_of_head]


def make_empty_lists(users: int, n: int) -> Lists:
    """Lists with room for `n` items a user, and none in them."""
    shape = users, n
    return Lists(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape, bool))


def _score_block(
    job: tuple[FoldEvaluator, Model, Fitted, Sequence[int], Query], block: slice
) -> list[BatchMetrics]:
    evaluator, model, fitted, sizes, query = job
    lists = rank_lists(model, evaluator.data, fitted, evaluator.rows[block], sizes, query)
    return evaluator.measure(block, lists, sizes)
