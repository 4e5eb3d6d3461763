"""Findings as a document, which the terminal prints and an HTML page draws."""

from graphrec.evaluation.report.comparison import of_evaluation
from graphrec.evaluation.report.page import check_report, write_page

__all__ = ["check_report", "of_evaluation", "write_page"]
