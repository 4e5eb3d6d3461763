"""One model over a range of one setting, for the figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphrec.evaluation.exam import Exam, Scores
from graphrec.evaluation.results import Figures, Rows
from graphrec.models import create, parse
from graphrec.models.base import Model
from graphrec.models.lists import Ask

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


def over_alpha_and_q(exam: Exam, model: Model, ask: Ask, powers: Sequence[int] = POWERS) -> Rows:
    return [
        {"alpha": alpha, "q": q}
        | _measured(exam, variant(model, alpha=alpha, q=q), ask, 500, ["map"])
        for alpha in ALPHAS
        for q in powers
    ]


def over_beta(exam: Exam, model: Model, ask: Ask) -> Rows:
    return [
        {"beta": beta} | _measured(exam, model, replace(ask, beta=beta), 10, ["ndcg", "friends"])
        for beta in BETAS
    ]


def over_discovery(exam: Exam, model: Model, ask: Ask) -> Rows:
    names = ["ndcg", "long_tail", "coverage", "novelty"]
    return [
        {"discover": level} | _measured(exam, model, replace(ask, discover=level), 10, names)
        for level in DISCOVERIES
    ]


def add_queries(figures: Figures, exam: Exam, spec: str, model: Model, ask: Ask) -> None:
    """The sweeps that need no new fit. Call it while the model's own is still at hand."""
    if len(figures.discover) < MOST_MODELS and model.name != "popular":
        figures.discover[spec] = over_discovery(exam, model, ask)
    if len(figures.beta) < MOST_MODELS and model.takes_beta and _social(exam):
        figures.beta[spec] = over_beta(exam, model, ask)
        if model.name == "user" and model.settings.friends == "default":
            literal = variant(model, friends="paper")
            figures.beta[literal.spec] = over_beta(exam, literal, ask)


def add_the_rest(figures: Figures, exam: Exam, models: Mapping[str, Model], ask: Ask) -> None:
    """Lu's models stand in, with their defaults, for a figure that none of `models` gives."""
    lus = {model.name: model for model in models.values() if model.name in ("user", "item")}
    if not figures.discover or (not figures.beta and _social(exam)):
        add_queries(figures, exam, "user", parse("user"), ask)
    for name, model in (lus or {name: parse(name) for name in ("user", "item")}).items():
        summed = variant(model, score="sum") if name == "user" else model
        figures.alpha_q[name] = over_alpha_and_q(exam, summed, replace(ask, beta=0.0))


def _social(exam: Exam) -> bool:
    return not exam.data.listening.friendships.is_empty()


def _measured(exam: Exam, model: Model, ask: Ask, n: int, names: list[str]) -> dict[str, float]:
    means = exam.score(model, [n], ask).means()
    return {f"{name}@{n}": means[f"{name}@{n}"] for name in names}
