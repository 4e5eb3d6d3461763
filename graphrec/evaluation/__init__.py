"""Comparing models, tuning them, writing splits, and running the papers' experiments."""

from graphrec.evaluation.comparison import evaluate
from graphrec.evaluation.papers import Reproduction, reproduce
from graphrec.evaluation.results import Evaluation, Result
from graphrec.evaluation.split_folder import SplitReport
from graphrec.evaluation.splitting import split
from graphrec.evaluation.tuning import Tuning, tune

__all__ = [
    "Evaluation",
    "Reproduction",
    "Result",
    "SplitReport",
    "Tuning",
    "evaluate",
    "reproduce",
    "split",
    "tune",
]
