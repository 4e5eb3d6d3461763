"""One model over a range of one setting, for the figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphrec.evaluation.fold_evaluator import FoldEvaluator, Scores
from graphrec.evaluation.results import Figures, Rows
from graphrec.models import create, parse
from graphrec.models.base import Model
from graphrec.models.query import Query

CURVE_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500)
ALPHAS = (0.0, 0.5)
POWERS = (1, 2, 3, 4, 5)
BETAS = (0.0, 0.1, 0.2, 0.5, 0.7, 0.9)
DISCOVERIES = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)
MOST_USERS = 2000
MOST_MODELS = 4


def variant(model: Model, **changes: Any) -> Model:
    return create(model.name, model.settings.model_dump(exclude_unset=True) | changes)


def curve(scores: Scores) -> Rows:
    means = scores.means()
    names = ("precision", "recall", "accuracy")
    return [{"n": n} | {name: means[f"{name}@{n}"] for name in names} for n in CURVE_SIZES]


def over_alpha_and_q(
    evaluator: FoldEvaluator, model: Model, query: Query, powers: Sequence[int] = POWERS
) -> Rows:
    return [
        {"alpha": alpha, "q": q}
        | _measured(evaluator, variant(model, alpha=alpha, q=q), query, 500, ["map"])
        for alpha in ALPHAS
        for q in powers
    ]


def over_beta(evaluator: FoldEvaluator, model: Model, query: Query) -> Rows:
    return [
        {"beta": beta}
        | _measured(evaluator, model, replace(query, beta=beta), 10, ["ndcg", "friends"])
        for beta in BETAS
    ]


def over_discovery(evaluator: FoldEvaluator, model: Model, query: Query) -> Rows:
    names = ["ndcg", "long_tail", "coverage", "novelty"]
    return [
        {"discover": level} | _measured(evaluator, model, replace(query, discover=level), 10, names)
        for level in DISCOVERIES
    ]


def add_queries(
    figures: Figures, evaluator: FoldEvaluator, spec: str, model: Model, query: Query
) -> None:
    """The sweeps that need no new fit. Call it while the model's own is still at hand."""
    if len(figures.discover) < MOST_MODELS and model.name != "popular":
        figures.discover[spec] = over_discovery(evaluator, model, query)
    if len(figures.beta) < MOST_MODELS and model.takes_beta and _social(evaluator):
        figures.beta[spec] = over_beta(evaluator, model, query)
        if model.name == "user" and model.settings.friends == "default":
            literal = variant(model, friends="paper")
            figures.beta[literal.spec] = over_beta(evaluator, literal, query)


def add_the_rest(
    figures: Figures, evaluator: FoldEvaluator, models: Mapping[str, Model], query: Query
) -> None:
    """Lu's models stand in, with their defaults, for a figure that none of `models` gives."""
    lus = {model.name: model for model in models.values() if model.name in ("user", "item")}
    if not figures.discover or (not figures.beta and _social(evaluator)):
        add_queries(figures, evaluator, "user", parse("user"), query)
    for name, model in (lus or {name: parse(name) for name in ("user", "item")}).items():
        summed = variant(model, score="sum") if name == "user" else model
        figures.alpha_q[name] = over_alpha_and_q(evaluator, summed, replace(query, beta=0.0))


def _social(evaluator: FoldEvaluator) -> bool:
    return not evaluator.data.listening.friendships.is_empty()


def _measured(
    evaluator: FoldEvaluator, model: Model, query: Query, n: int, names: list[str]
) -> dict[str, float]:
    means = evaluator.score(model, [n], query).means()
    return {f"{name}@{n}": means[f"{name}@{n}"] for name in names}
