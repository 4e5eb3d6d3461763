"""Intervals, paired tests and groups of users. The unit of every test is one user."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from graphrec.evaluation.fold_evaluator import FoldEvaluator

CONFIDENCE = 0.95
Interval = tuple[float, float] | None


@dataclass(frozen=True)
class PairedTest:
    """A two-sided paired t-test against the model with the highest mean."""

    best: str
    difference: float
    interval: Interval
    p: float | None
    p_holm: float | None  # allows for the number of models compared with the best


def estimate_interval(values: NDArray, lowest: float = 0.0) -> Interval:
    """Student's confidence interval for the mean, clipped to between `lowest` and 1."""
    if len(values) < 2:
        return None
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)) * _standard_error(values)
    return max(mean - margin, lowest), min(mean + margin, 1.0)


def compare_with_best(values: Mapping[str, NDArray]) -> dict[str, PairedTest]:
    """A test for every model but the best."""
    best = max(values, key=lambda model: values[model].mean())
    deltas = {model: values[model] - values[best] for model in values if model != best}
    p = {model: _compute_p_value(delta) for model, delta in deltas.items() if len(delta) > 1}
    holm: dict[str, float] = {}
    for rank, model in enumerate(sorted(p, key=p.__getitem__)):
        holm[model] = min(1.0, max([p[model] * (len(p) - rank), *holm.values()]))
    return {
        model: PairedTest(
            best, float(delta.mean()), estimate_interval(delta, -1.0), p.get(model), holm.get(model)
        )
        for model, delta in deltas.items()
    }


def measure_activity(evaluator: FoldEvaluator) -> NDArray:
    """Each test user's plays, and their items' mean log number of listeners, in training."""
    data = evaluator.data
    heard = data.heard[evaluator.rows]
    log_popularity = heard @ np.log(data.listeners) / np.maximum(np.diff(heard.indptr), 1)
    return np.array([data.plays[evaluator.rows].sum(axis=1), log_popularity])


def group_users(plays: NDArray, log_popularity: NDArray) -> dict[str, NDArray]:
    """A mask for each group that has a member. Both splits are at the median."""
    active = plays > 0
    masks = {}
    if active.any():
        heavy, mainstream = (
            values > np.median(values[active]) for values in (plays, log_popularity)
        )
        masks = {
            "light": active & ~heavy,
            "heavy": heavy,
            "niche": active & ~mainstream,
            "mainstream": mainstream,
        }
    return {name: mask for name, mask in (masks | {"new": ~active}).items() if mask.any()}


def _compute_p_value(difference: NDArray) -> float:
    if not (error := _standard_error(difference)):
        return 0.0 if difference.any() else 1.0
    return float(2 * stdtr(len(difference) - 1, -abs(difference.mean()) / error))


def _standard_error(values: NDArray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
