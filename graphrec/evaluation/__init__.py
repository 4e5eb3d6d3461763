"""Comparing models, tuning them, and running the papers' experiments."""

from graphrec.evaluation.comparison import evaluate
from graphrec.evaluation.papers import reproduce
from graphrec.evaluation.results import Evaluation, Result
from graphrec.evaluation.tuning import Tuning, tune

__all__ = ["Evaluation", "Result", "Tuning", "evaluate", "reproduce", "tune"]
