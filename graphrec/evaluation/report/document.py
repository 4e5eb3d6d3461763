"""The parts of a report. All their text is plain: whoever shows it escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from graphrec.evaluation.statistics import Interval

Points = list[dict[str, float]]  # a chart's data, with the same keys in each point


class Strong(str):
    """A cell that stands out."""


@dataclass(frozen=True)
class ReportTable:
    """Rows of cells that are already formatted, with a note to stand below them."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1  # how many columns, from the left, hold words and not numbers


@dataclass(frozen=True)
class Line:
    """One series of a chart."""

    name: str
    points: Sequence[tuple[float, float]]
    style: int  # a colour and a marker
    dashed: bool = False


@dataclass(frozen=True)
class LineChart:
    """Several series on one pair of axes."""

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_x: bool = False


@dataclass(frozen=True)
class Whisker:
    """A mean with its confidence interval."""

    name: str
    mean: float
    interval: Interval
    style: int


@dataclass(frozen=True)
class WhiskerChart:
    """One whisker a row, on an axis from 0 to `x_max`."""

    title: str
    x_label: str
    whiskers: Sequence[Whisker]
    x_max: float  # charts side by side share a scale


Chart = LineChart | WhiskerChart


@dataclass(frozen=True)
class Section:
    """A heading with its text, tables and charts."""

    title: str
    text: str = ""
    tables: Sequence[ReportTable] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Document:
    """A whole report. `lead` is its opening paragraph."""

    title: str
    lead: str
    sections: Sequence[Section]
    record: Mapping[str, Any]  # what a rerun needs: values, and sets of settings

    @property
    def tables(self) -> list[ReportTable]:
        """Those of all sections, in order."""
        return [table for section in self.sections for table in section.tables]


def format_time(moment: int) -> str:
    """Unix seconds as a reader sees them."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
