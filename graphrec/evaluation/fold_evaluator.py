"""One fold as matrices, and a model's marks on it. Lists never outlive their block."""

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
from graphrec.data.dataset import Dataset, matrix
from graphrec.data.metrics import METRICS, find_hits
from graphrec.data.protocols import Fold, drawn
from graphrec.data.tables import Id
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError
from graphrec.models import Fitted
from graphrec.models.base import Model
from graphrec.models.fitting import fit_model
from graphrec.models.query import Query
from graphrec.recommend.batches import Lists, rank_lists
from graphrec.runtime import memory, progress
from graphrec.runtime.blocks import run_blocks, run_one

USERS_IN_A_BLOCK = 256
CELLS_IN_A_BLOCK = 8_000_000  # similarities, or places in lists
BYTES_A_CELL = 32  # with the copies made while scoring


@dataclass
class Scores:
    """Keys such as `ndcg@10`. Users are in the order of their ids."""

    per_user: dict[str, NDArray]
    overall: dict[str, float]  # what the lists are made of, pooled over all their places

    @classmethod
    def averaged(cls, folds: Sequence[Self]) -> Self:
        """Every fold of a protocol tests the same users, so each user gets one mean."""
        first = folds[0]
        return cls(
            {key: np.mean([fold.per_user[key] for fold in folds], 0) for key in first.per_user},
            {key: float(np.mean([fold.overall[key] for fold in folds])) for key in first.overall},
        )

    def means(self) -> dict[str, float]:
        return {key: float(values.mean()) for key, values in self.per_user.items()} | self.overall


class BatchMetrics(NamedTuple):
    """What is left of one block's lists of one length."""

    per_user: dict[str, NDArray]
    places: int
    sums: dict[str, float]
    items: NDArray


@dataclass(frozen=True, eq=False)
class FoldEvaluator:
    data: Dataset
    users: ColumnVocabulary  # those with held-out items
    truth: csr_array  # those users × the items of training
    held: NDArray  # counts the items that training never saw, too
    # The last fit alone, so that settings of the query share it and memory holds just one.
    last_fit: dict[str, Fitted] = field(default_factory=dict)

    @classmethod
    def of(cls, fold: Fold, level: Level) -> Self:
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
        return self.data.users.rows_of(self.users)

    def sample(self, count: int, seed: int) -> Self:
        """The same training data and fit, with at most `count` test users."""
        users = ColumnVocabulary(drawn(pl.Series(self.users.ids, dtype=Id), count, seed).to_list())
        kept = self.users.rows(users.ids)
        return replace(self, users=users, truth=self.truth[kept], held=self.held[kept])

    def fitted(self, model: Model) -> Fitted:
        key = f"{model.name} {model.settings.for_build()}"
        if key not in self.last_fit:
            self.last_fit.clear()
            with progress.task(f"Fitting {model.spec}"):
                self.last_fit[key] = fit_model(model, self.data)
        return self.last_fit[key]

    def score(self, model: Model, sizes: Sequence[int], query: Query) -> Scores:
        model.check(query)
        blocks = self.blocks(model, sizes)
        job = self, model, self.fitted(model), sizes, query
        # One user first: what is made on first use is then made once, not by every thread.
        run_one(_marks_of_block, job, slice(0, 1))
        return self.total(run_blocks(_marks_of_block, job, blocks, f"Scoring {model.spec}"), sizes)

    def blocks(self, model: Model, sizes: Sequence[int]) -> list[slice]:
        """They depend on the data alone, so sums come out alike on any number of threads."""
        cells = np.full(len(self.users), float(sum(sizes)))
        if getattr(model.settings, "neighbours", None) == "all":
            cells += self._item_pairs if model.name == "item" else len(self.data.users)
            memory.require(
                cells.max() * BYTES_A_CELL, f"Scoring {model.spec}", "Use neighbours=400."
            )
        cells = np.maximum(cells, CELLS_IN_A_BLOCK / USERS_IN_A_BLOCK)
        _, starts = np.unique((np.cumsum(cells) - cells) // CELLS_IN_A_BLOCK, return_index=True)
        return [slice(*ends) for ends in pairwise([*starts.tolist(), len(cells)])]

    def mark(
        self, block: slice, lists: Sequence[Lists], sizes: Sequence[int]
    ) -> list[BatchMetrics]:
        truth, held = self.truth[block], self.held[block]
        social = self.data.listening.friendships.height > 0
        by_friends = self.data.friends[self.rows[block]] @ self.data.heard if social else None
        marks = []
        for n, (items, _, fallback) in zip(sizes, lists, strict=True):
            hits = find_hits(items, truth)
            listed, times = np.unique(items[items >= 0], return_counts=True)
            sums = {
                "novelty": float((self._surprise[listed] * times).sum()),
                "long_tail": float(times[self._in_long_tail[listed]].sum()),
                "fallback": float(fallback.sum()),
            }
            if by_friends is not None:
                sums["friends"] = float(find_hits(items, by_friends).sum())
            per_user = {name: metric(hits, held, n) for name, metric in METRICS.items()}
            marks.append(BatchMetrics(per_user, int(times.sum()), sums, listed))
        return marks

    def total(self, blocks: Iterable[list[BatchMetrics]], sizes: Sequence[int]) -> Scores:
        covered = np.zeros((len(sizes), len(self.data.items)), bool)
        kept: list[list[BatchMetrics]] = [[] for _ in sizes]
        for block in blocks:
            for size, marks in enumerate(block):
                covered[size, marks.items] = True
                kept[size].append(marks._replace(items=np.empty(0)))
        scores = Scores({}, {})
        for n, parts, items in zip(sizes, kept, covered, strict=True):
            for name in METRICS:
                scores.per_user[f"{name}@{n}"] = np.concatenate([p.per_user[name] for p in parts])
            scores.overall[f"coverage@{n}"] = float(items.mean())
            places = max(1, sum(part.places for part in parts))
            for name in parts[0].sums:
                scores.overall[f"{name}@{n}"] = sum(part.sums[name] for part in parts) / places
        return scores

    @cached_property
    def _surprise(self) -> NDArray:
        audience = np.count_nonzero(np.diff(self.data.plays.indptr))
        return np.log2(audience / self.data.listeners)

    @cached_property
    def _in_long_tail(self) -> NDArray:
        """Less heard than the head: the most popular items, which hold half of all pairs."""
        listeners = self.data.listeners[self.data.by_popularity]
        last_of_head = np.searchsorted(np.cumsum(listeners), listeners.sum() / 2)
        return self.data.listeners < listeners[last_of_head]

    @cached_property
    def _item_pairs(self) -> NDArray:
        """For each test user, a bound on the similarities that their items have."""
        heard = self.data.heard
        reach = np.minimum(np.diff(heard.indptr) @ heard, len(self.data.items))
        return heard[self.rows] @ reach


def _marks_of_block(
    job: tuple[FoldEvaluator, Model, Fitted, Sequence[int], Query], block: slice
) -> list[BatchMetrics]:
    evaluator, model, fitted, sizes, query = job
    lists = rank_lists(model, evaluator.data, fitted, evaluator.rows[block], sizes, query)
    return evaluator.mark(block, lists, sizes)
