"""Searching a model's settings on a validation cut of the data that it is given."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Any

from graphrec.cluster import on_cluster
from graphrec.data.metrics import METRICS
from graphrec.data.protocols import folds
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import SettingError, TooLargeError
from graphrec.evaluation.fold_evaluator import FoldEvaluator
from graphrec.evaluation.results import versions
from graphrec.evaluation.sources import ReadOptions, Source, level_of, listening_of, split_of
from graphrec.evaluation.sweeps import variant
from graphrec.graph import Graph
from graphrec.models import parse
from graphrec.models.base import Model
from graphrec.models.query import Query, check_length
from graphrec.runtime.progress import notice

DEFAULT_METRIC = "ndcg@10"
MOST_USERS = 5000
MOST_ROUNDS = 3


@dataclass(frozen=True)
class Trial:
    model: str
    score: float


@dataclass(frozen=True)
class Tuning:
    """`model` is the winner's spec. Scores are from validation rows, so they flatter it."""

    model: str
    settings: dict[str, Any]
    metric: str
    score: float
    untuned: float
    stored: bool
    level: Level
    seed: int
    users: int
    trials: list[Trial]
    versions: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def tune(
    source: Source,
    model: str,
    *,
    level: Level | None = None,
    metric: str = DEFAULT_METRIC,
    seed: int = 0,
    store: bool = True,
    scheduler: str | None = None,
    read_options: ReadOptions = None,
) -> Tuning:
    """Search the settings that the spec leaves open.

    With `store`, a graph keeps the winner if it beat the untuned settings.
    """
    start, metric = parse(model), metric.lower()
    split_of(None, False, seed)
    _cutoff(metric)
    if not _open_settings(start):
        raise SettingError(f"{start.spec} leaves no setting to search.")
    listening = listening_of(source, read_options)
    level = level_of(listening, level)
    with on_cluster(scheduler):
        search = Search(listening, level, metric, seed)
        winner = search.best_from(start)
    trials = [Trial(spec, score) for spec, score in search.scores.items()]
    score, untuned = search.scores[winner.spec], trials[0].score
    stored = False
    if not score:
        notice(f"Every trial scored 0 on {metric}, so there is no winner to store.")
    elif not _beats(score, untuned):
        notice("No trial beat the untuned settings, so there is no winner to store.")
    elif store and isinstance(source, Graph):
        source.remember(winner, level)
        stored = True
    return Tuning(
        model=winner.spec,
        settings=winner.settings.model_dump(),
        metric=metric,
        score=score,
        untuned=untuned,
        stored=stored,
        level=level,
        seed=seed,
        users=len(search.evaluator.users),
        trials=sorted(trials, key=lambda trial: -trial.score),
        versions=versions(),
    )


class Search:
    """One setting at a time, keeping each gain, until a round brings none."""

    def __init__(self, listening: Listening, level: Level, metric: str, seed: int) -> None:
        self.evaluator = FoldEvaluator.of(next(folds(listening, level, seed)), level).sample(
            MOST_USERS, seed
        )
        self.metric = metric
        self.scores: dict[str, float] = {}

    def best_from(self, start: Model) -> Model:
        space = _open_settings(start)
        if not space:
            return start
        queries = {key: space[key] for key in space if key in start.settings.query_keys}
        builds = {key: space[key] for key in space if key not in queries}
        best = self._best_query(
            variant(start, **{key: getattr(start.settings, key) for key in space}), queries
        )
        for _ in range(MOST_ROUNDS):
            before = best
            for key, values in builds.items():
                for value in values:
                    try:
                        rival = self._best_query(variant(best, **{key: value}), queries)
                    except TooLargeError:
                        notice(f"Passed over {key}={value}, which would not fit in memory.")
                        continue
                    best = max(best, rival, key=self._score)
            if best is before:
                break
        return best

    def _best_query(self, model: Model, queries: dict[str, Any]) -> Model:
        """All of these share one fit. A fit that was tried before is not made again."""
        if model.spec in self.scores:
            return model
        for key, values in queries.items():
            model = max(model, *(variant(model, **{key: v}) for v in values), key=self._score)
        self._score(model)
        return model

    def _score(self, model: Model) -> float:
        if model.spec not in self.scores:
            scores = self.evaluator.score(model, [_cutoff(self.metric)], Query())
            self.scores[model.spec] = scores.means()[self.metric]
        return self.scores[model.spec]


def _beats(score: float, other: float) -> bool:
    """The same hits for other users give a mean that differs in its last bits alone."""
    return score > other and not math.isclose(score, other)


def _open_settings(model: Model) -> dict[str, Any]:
    fixed = model.settings.model_fields_set
    return {key: values for key, values in model.search_space().items() if key not in fixed}


def _cutoff(metric: str) -> int:
    parts = re.fullmatch(r"([a-z]+)@([1-9][0-9]{0,8})", metric)
    if not parts or parts[1] not in METRICS:
        raise SettingError(
            f"--metric takes one of {', '.join(METRICS)} with a length, such as "
            f"{DEFAULT_METRIC}; not {metric!r}."
        )
    check_length(int(parts[2]))
    return int(parts[2])
