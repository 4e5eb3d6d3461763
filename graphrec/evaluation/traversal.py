"""Scoring a fold by the lists that a graph serves, on a scratch store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import graphrec
from graphrec.data.tables import Listening
from graphrec.evaluation.fold_evaluator import BatchMetrics, FoldEvaluator, Scores
from graphrec.graph import Graph
from graphrec.models.base import Model
from graphrec.models.query import Query
from graphrec.recommend.batches import Lists
from graphrec.runtime import progress


@contextmanager
def scratch_graph(listening: Listening) -> Iterator[Graph]:
    with (
        TemporaryDirectory(prefix="graphrec-") as folder,
        graphrec.open(Path(folder) / "fold") as graph,
    ):
        graph.add(listening)
        yield graph


def score_through(
    graph: Graph, evaluator: FoldEvaluator, model: Model, sizes: Sequence[int], query: Query
) -> Scores:
    level = evaluator.data.level
    graph.build(model.spec, level=level)
    # These settings make a short list something other than the start of a long one.
    apart = (
        query.discover or model.settings.per_artist or dict(model.settings).get("score") == "grow"
    )

    def served(users: list[str], n: int) -> Lists:
        shape = len(users), n
        lists = Lists(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape, bool))
        for row, user in enumerate(users):
            found = graph.recommend(
                user,
                model=model.spec,
                n=n,
                level=level,
                beta=query.beta,
                discover=query.discover,
                fallback=query.fallback,
            )
            lists.items[row, : len(found)] = evaluator.data.items.rows([item.id for item in found])
            lists.fallback[row, : len(found)] = [item.fallback for item in found]
            advance(n == max(sizes))
        return lists

    def marks(block: slice) -> list[BatchMetrics]:
        users = evaluator.users.ids[block]
        if apart:
            return evaluator.mark(block, [served(users, n) for n in sizes], sizes)
        longest = served(users, max(sizes))
        return evaluator.mark(
            block, [Lists(*(part[:, :n] for part in longest)) for n in sizes], sizes
        )

    walking = progress.task(f"Walking the graph for {model.spec}", len(evaluator.users))
    with walking as advance, progress.collected_notices():
        return evaluator.total(map(marks, evaluator.blocks(model, sizes)), sizes)
