"""Several models on the same held-out rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrec.cluster import on_cluster
from graphrec.data.protocols import Fold
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import SettingError
from graphrec.evaluation import sweeps
from graphrec.evaluation.fold_evaluator import FoldEvaluator, Scores
from graphrec.evaluation.report import check_report, of_evaluation, write_page
from graphrec.evaluation.results import Evaluation, Figures, results_of, versions
from graphrec.evaluation.sources import (
    Paths,
    ReadOptions,
    Source,
    held_out,
    level_of,
    listening_of,
    split_of,
)
from graphrec.evaluation.statistics import groups, habits
from graphrec.evaluation.traversal import score_through, scratch_graph
from graphrec.evaluation.tuning import DEFAULT_METRIC, Search
from graphrec.graph import Graph
from graphrec.models import DEFAULT_MODEL, parse
from graphrec.models.base import Model
from graphrec.models.query import Query, check_length
from graphrec.runtime.progress import notice

DEFAULT_MODELS = (DEFAULT_MODEL, "user", "item", "popular")
DEFAULT_CUTOFFS = (10, 100, 500)


def evaluate(
    source: Source,
    models: str | Sequence[str] | None = None,
    *,
    protocol: str | None = None,
    test: Listening | Paths | None = None,
    level: Level | None = None,
    cutoffs: Sequence[int] = DEFAULT_CUTOFFS,
    beta: float = 0.0,
    discover: float = 0.0,
    fallback: bool = True,
    seed: int = 0,
    test_users: int | None = None,
    after: str | datetime | None = None,
    tune: bool = False,
    through_graph: bool = False,
    report: str | Path | None = None,
    force: bool = False,
    scheduler: str | None = None,
    read_options: ReadOptions = None,
) -> Evaluation:
    """Score model specs on a graph, on tables or on files, none of which is changed."""
    split = split_of(protocol, test is not None, seed, test_users, after)
    query, cutoffs = Query(beta=beta, discover=discover, fallback=fallback), sorted(set(cutoffs))
    parsed = _checked_models(models, query, cutoffs)
    check_report(report, force)

    listening = listening_of(source, read_options)
    hidden = None if test is None else held_out(test, listening, read_options)
    level = level_of(listening, level)
    folds = split.folds(listening, hidden, level)
    del listening, hidden  # a single fold need not keep a second copy of the plays alive

    run = Comparison(parsed, level, query, cutoffs, seed, through_graph)
    run.figures = Figures() if report else None
    run.to_tune = set(parsed) if tune else set()
    if isinstance(source, Graph) and not tune:
        _apply_tuned(run, source, unseen=test is not None and _beyond_source(folds))
    with on_cluster(scheduler):
        run.score(folds)
    evaluation = run.evaluation(split.protocol)
    if report:
        write_page(of_evaluation(evaluation), report, force)
    return evaluation


@dataclass
class Comparison:
    models: dict[str, Model]
    level: Level
    query: Query
    cutoffs: list[int]
    seed: int
    through_graph: bool
    to_tune: set[str] = field(default_factory=set)
    figures: Figures | None = None
    # One entry a fold.
    scores: dict[str, list[Scores]] = field(default_factory=lambda: defaultdict(list))
    scored: dict[str, list[Model]] = field(default_factory=lambda: defaultdict(list))
    habits: list[NDArray] = field(default_factory=list)
    facts: list[dict[str, Any]] = field(default_factory=list)

    def score(self, folds: Iterable[Fold]) -> None:
        for fold in folds:
            evaluator = FoldEvaluator.of(fold, self.level)
            with scratch_graph(fold.train) if self.through_graph else nullcontext() as graph:
                self._score_fold(evaluator, graph)
            self.habits.append(habits(evaluator))
            self.facts.append(_facts(evaluator) | fold.facts)
            del evaluator, fold

    def evaluation(self, protocol: str) -> Evaluation:
        scores = {spec: Scores.averaged(folds) for spec, folds in self.scores.items()}
        members = groups(*np.mean(self.habits, axis=0))
        if "new" in members:
            notice(f"{members['new'].sum():,} test users have no plays in training: group new.")
        if 2 * self.facts[0]["held_out_unseen"] > self.facts[0]["held_out"]:
            notice(f"Most held-out {self.level}s are not in training, and count as misses.")
        if self.figures:
            self.figures.curves = {spec: sweeps.curve(marks) for spec, marks in scores.items()}
        settings = {
            "level": self.level,
            "cutoffs": self.cutoffs,
            "beta": self.query.beta,
            "discover": self.query.discover,
            "fallback": self.query.fallback,
            "through_graph": self.through_graph,
            "tuned_in_each_fold": [spec for spec in self.models if spec in self.to_tune],
        }
        data = {"test_users": self.habits[0].shape[1], "folds": self.facts}
        results = results_of(scores, self.scored, members, self.cutoffs)
        return Evaluation(protocol, results, self.seed, settings, data, versions(), self.figures)

    def _score_fold(self, evaluator: FoldEvaluator, graph: Graph | None) -> None:
        sizes = sorted({*self.cutoffs, *(sweeps.CURVE_SIZES if self.figures else ())})
        figures = None if self.facts else self.figures
        few = evaluator.sample(sweeps.MOST_USERS, self.seed) if figures else evaluator
        models = {spec: self._settled(spec, evaluator) for spec in self.models}
        for spec, model in models.items():
            self.scored[spec].append(model)
            self.scores[spec].append(
                evaluator.score(model, sizes, self.query)
                if graph is None
                else score_through(graph, evaluator, model, sizes, self.query)
            )
            if figures:
                sweeps.add_queries(figures, few, spec, model, self.query)
        if figures:
            figures.users = len(few.users)
            sweeps.add_the_rest(figures, few, models, self.query)

    def _settled(self, spec: str, evaluator: FoldEvaluator) -> Model:
        if spec not in self.to_tune:
            return self.models[spec]
        search = Search(evaluator.data.listening, self.level, DEFAULT_METRIC, self.seed)
        return search.best_from(self.models[spec])


def _checked_models(
    specs: str | Sequence[str] | None, query: Query, cutoffs: Sequence[int]
) -> dict[str, Model]:
    if not cutoffs:
        raise SettingError("Give at least one length of list.")
    for cutoff in cutoffs:
        check_length(cutoff)
    if specs:
        models = {spec: parse(spec) for spec in ([specs] if isinstance(specs, str) else specs)}
    else:
        models = {spec: parse(spec) for spec in DEFAULT_MODELS}
        models = {
            spec: model for spec, model in models.items() if model.takes_beta or not query.beta
        }
    for model in models.values():
        model.check(query)
    return models


def _beyond_source(folds: Iterable[Fold]) -> bool:
    return not any("taken_from_training" in fold.facts for fold in folds)


def _apply_tuned(run: Comparison, graph: Graph, unseen: bool) -> None:
    """Stored settings are fair only on rows that their search never saw."""
    for spec, plain in run.models.items():
        tuned = graph.model(spec, run.level)
        if unseen:
            run.models[spec] = tuned
        elif tuned.settings.model_fields_set != plain.settings.model_fields_set:
            notice(f"{spec} was tuned on rows that are now held out, so each fold tunes it anew.")
            run.to_tune.add(spec)


def _facts(evaluator: FoldEvaluator) -> dict[str, int]:
    held = int(evaluator.held.sum())
    return {
        "users": len(evaluator.data.users),
        "items": len(evaluator.data.items),
        "training_pairs": evaluator.data.plays.nnz,
        "held_out": held,
        "held_out_unseen": held - evaluator.truth.nnz,
    }
