"""Findings as a document, which the terminal prints and an HTML page draws."""

from graphrec.evaluation.report.comparison import of_evaluation
from graphrec.evaluation.report.page import check_target, write_page

__all__ = ["check_target", "of_evaluation", "write_page"]
