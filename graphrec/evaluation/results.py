"""What an evaluation found, as plain data and as frames."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import distributions
from typing import Any

import polars as pl
from numpy.typing import NDArray

import graphrec
from graphrec.evaluation.fold_evaluator import ModelMetrics
from graphrec.evaluation.report.document import Points, ReportTable
from graphrec.evaluation.report.page import Summarised
from graphrec.evaluation.statistics import (
    Interval,
    PairedTest,
    compare_with_best,
    estimate_interval,
)

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "POT", "implicit", "scikit-learn")
_ESTIMATE = {"metric": str, "value": float, "low": float, "high": float}
_FRAME = {
    "model": str,
    **_ESTIMATE,
    "best": str,
    **dict.fromkeys(("difference", "difference_low", "difference_high", "p", "p_holm"), float),
}
_GROUP_FRAME = {"model": str, "group": str, "users": int, **_ESTIMATE}


@dataclass(frozen=True)
class GroupResult:
    """One model's accuracy for one group of test users."""

    users: int
    metrics: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Result:
    """One model's figures, under keys such as `ndcg@10`."""

    model: str
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    paired: dict[str, PairedTest]  # lacks the metrics at which this model is the best
    groups: dict[str, GroupResult]
    settings: list[dict[str, Any]] | dict[str, Any]  # one set a fold, if tuning made them differ

    def __repr__(self) -> str:
        shown = (f"{key}={self.metrics[key]:.4f}" for key in self.metrics if key[:4] == "ndcg")
        return f"Result({self.model!r}, {', '.join(shown)}, …)"


@dataclass
class Figures:
    """Each model's points for the charts. Curves use all test users; sweeps, `users` of them."""

    users: int = 0
    curves: dict[str, Points] = field(default_factory=dict)
    alpha_q: dict[str, Points] = field(default_factory=dict)
    beta: dict[str, Points] = field(default_factory=dict)
    discover: dict[str, Points] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Evaluation(Summarised):
    """A `Result` for each model, with all that a rerun needs."""

    protocol: str
    results: list[Result]
    seed: int
    settings: dict[str, Any]
    data: dict[str, Any]
    versions: dict[str, str]
    figures: Figures | None
    _per_user: pl.DataFrame = field(default_factory=pl.DataFrame, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        parts = asdict(replace(self, _per_user=None))  # type: ignore[arg-type]
        return {key: value for key, value in parts.items() if value is not None}

    def to_frame(self) -> pl.DataFrame:
        """A row for each model and metric: its value, 95% interval and test against the best."""
        rows = [_make_row(result, key) for result in self.results for key in result.metrics]
        return pl.DataFrame(rows, _FRAME, orient="row")

    def per_group(self) -> pl.DataFrame:
        """A row for each model, group of users and metric: its value and 95% interval."""
        rows = [
            (result.model, name, group.users, key, value, *_unpack(group.intervals[key]))
            for result in self.results
            for name, group in result.groups.items()
            for key, value in group.metrics.items()
        ]
        return pl.DataFrame(rows, _GROUP_FRAME, orient="row")

    def per_user(self) -> pl.DataFrame:
        """A row for each model and test user, with their metrics averaged over the folds."""
        return self._per_user.clone()

    def _summarise(self) -> tuple[str, list[ReportTable]]:
        n, longest = choose_headline_cutoff(self.settings["cutoffs"]), self.settings["cutoffs"][-1]
        keys = f"ndcg@{n}", f"recall@{n}", f"map@{longest}", f"coverage@{n}"
        rows = [[r.model, *(f"{r.metrics[key]:.4f}" for key in keys)] for r in self.results]
        lead = f"Evaluation by protocol {self.protocol}. Test users: {self.data['test_users']:,}."
        return lead, [ReportTable("", ["model", *keys], rows, "to_frame() has every figure.")]


def choose_headline_cutoff(cutoffs: Sequence[int]) -> int:
    """The length of list that summaries lead with."""
    return 10 if 10 in cutoffs else cutoffs[0]


def make_results(
    scores: Mapping[str, ModelMetrics],
    settings: Mapping[str, Sequence[dict[str, Any]]],
    groups: Mapping[str, NDArray],
) -> list[Result]:
    """Each model's result, from its metrics, its settings by fold and each group's mask."""

    def summarise(metrics: ModelMetrics, members: NDArray) -> GroupResult:
        values = {key: metrics.per_user[key][members] for key in keys}
        means = {key: float(values[key].mean()) for key in keys}
        intervals = {key: estimate_interval(values[key]) for key in keys}
        return GroupResult(int(members.sum()), means, intervals)

    keys = list(next(iter(scores.values())).per_user)
    tests = {
        key: compare_with_best({name: metrics.per_user[key] for name, metrics in scores.items()})
        for key in keys
    }
    results = []
    for name, metrics in scores.items():
        first, *others = by_fold = list(settings[name])
        results.append(
            Result(
                name,
                metrics.means(),
                {key: estimate_interval(metrics.per_user[key]) for key in keys},
                {key: tests[key][name] for key in keys if name in tests[key]},
                {group: summarise(metrics, members) for group, members in groups.items()},
                first if all(each == first for each in others) else by_fold,
            )
        )
    return results


def tabulate_users(scores: Mapping[str, ModelMetrics], users: Sequence[str]) -> pl.DataFrame:
    """The frame of `Evaluation.per_user`."""
    ids = pl.Series("user", users, pl.String).to_frame()
    return pl.concat(
        ids.select(pl.lit(name).alias("model"), "user").hstack(pl.DataFrame(metrics.per_user))
        for name, metrics in scores.items()
    )


def list_versions() -> dict[str, str]:
    """The versions of graphrec, Python and the libraries that bear on a figure."""
    installed = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    return {"graphrec": graphrec.__version__, "python": platform.python_version()} | installed


def _make_row(result: Result, key: str) -> tuple[Any, ...]:
    row = result.model, key, result.metrics[key], *_unpack(result.intervals.get(key))
    if test := result.paired.get(key):
        return *row, test.best, test.difference, *_unpack(test.interval), test.p, test.p_holm
    return *row, result.model if key in result.intervals else None, *[None] * 5


def _unpack(interval: Interval) -> tuple[float | None, float | None]:
    return interval or (None, None)
