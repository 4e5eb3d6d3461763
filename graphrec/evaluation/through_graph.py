"""Scoring a fold by the lists that a graph serves, on a scratch store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import graphrec
from graphrec.data.tables import Listening
from graphrec.evaluation.fold_evaluator import (
    BatchMetrics,
    FoldEvaluator,
    ModelMetrics,
    make_empty_lists,
)
from graphrec.graph import Graph
from graphrec.models import Model, Query
from graphrec.recommend.batches import Lists
from graphrec.recommend.pipeline import reorders
from graphrec.runtime import progress


@contextmanager
def scratch_graph(listening: Listening) -> Iterator[Graph]:
    """A graph of these tables, which is deleted afterwards."""
    with (
        TemporaryDirectory(prefix="graphrec-") as folder,
        graphrec.open(Path(folder) / "fold") as graph,
    ):
        graph.add(listening)
        yield graph


def score_through_graph(
    graph: Graph, evaluator: FoldEvaluator, model: Model, sizes: Sequence[int], query: Query
) -> ModelMetrics:
    """As `FoldEvaluator.score`, with the lists that the graph serves."""
    level = evaluator.data.level
    graph.build(model, level=level)
    # With these settings a short list is no prefix of a long one, so each size is asked for.
    each_size_apart = reorders(model, level, query) or dict(model.settings).get("score") == "grow"

    def serve(users: list[str], n: int) -> Lists:
        lists = make_empty_lists(len(users), n)
        for row, user in enumerate(users):
            found = graph.recommend(
                user,
                model=model,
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

    def measure(block: slice) -> list[BatchMetrics]:
        users = evaluator.users.ids[block]
        if each_size_apart:
            return evaluator.measure(block, [serve(users, n) for n in sizes], sizes)
        return evaluator.measure_prefixes(block, serve(users, max(sizes)), sizes)

    walking = progress.task(f"Walking the graph for {model.spec}", len(evaluator.users))
    with walking as advance, progress.collect_notices():
        return evaluator.combine(map(measure, evaluator.plan_blocks(model, sizes)), sizes)
