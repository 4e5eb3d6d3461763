"""What an evaluation found, as plain data. `to_dict` is what `--json` prints."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import distributions
from typing import Any

from numpy.typing import NDArray

import graphrec
from graphrec.evaluation.fold_evaluator import Scores
from graphrec.evaluation.statistics import Interval, Paired, against_best, interval
from graphrec.models.base import Model

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "POT", "implicit", "scikit-learn")
Rows = list[dict[str, float]]


@dataclass(frozen=True)
class Group:
    users: int
    metrics: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Result:
    model: str
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    paired: dict[str, Paired]  # lacks the metrics at which this model is the best
    groups: dict[str, Group]
    settings: list[dict[str, Any]] | dict[str, Any]  # one set a fold, if tuning made them differ


@dataclass
class Figures:
    """For each model, one row a point. Curves cover all test users; the others, `users` of them."""

    users: int = 0
    curves: dict[str, Rows] = field(default_factory=dict)
    alpha_q: dict[str, Rows] = field(default_factory=dict)
    beta: dict[str, Rows] = field(default_factory=dict)
    discover: dict[str, Rows] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    results: list[Result]
    seed: int
    settings: dict[str, Any]
    data: dict[str, Any]
    versions: dict[str, str]
    figures: Figures | None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def results_of(
    scores: Mapping[str, Scores],
    models: Mapping[str, Sequence[Model]],
    groups: Mapping[str, NDArray],
    cutoffs: Sequence[int],
) -> list[Result]:
    def wanted(key: str) -> bool:
        return int(key.partition("@")[2]) in cutoffs

    def of_group(marks: Scores, members: NDArray) -> Group:
        values = {key: marks.per_user[key][members] for key in keys}
        means = {key: float(values[key].mean()) for key in keys}
        return Group(int(members.sum()), means, {key: interval(values[key]) for key in keys})

    keys = list(filter(wanted, next(iter(scores.values())).per_user))
    tests = {
        key: against_best({spec: marks.per_user[key] for spec, marks in scores.items()})
        for key in keys
    }
    return [
        Result(
            spec,
            {key: value for key, value in marks.means().items() if wanted(key)},
            {key: interval(marks.per_user[key]) for key in keys},
            {key: tests[key][spec] for key in keys if spec in tests[key]},
            {name: of_group(marks, members) for name, members in groups.items()},
            _settings(models[spec]),
        )
        for spec, marks in scores.items()
    ]


def versions() -> dict[str, str]:
    installed = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    return {"graphrec": graphrec.__version__, "python": platform.python_version()} | installed


def _settings(by_fold: Sequence[Model]) -> list[dict[str, Any]] | dict[str, Any]:
    settings = [model.settings.model_dump() for model in by_fold]
    return settings[0] if all(each == settings[0] for each in settings) else settings
