"""The parts of a report. All their text is plain: whoever shows it escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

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
    record: Mapping[str, str] = field(default_factory=dict)  # what a rerun needs

    @property
    def tables(self) -> list[ReportTable]:
        """Those of all sections, in order."""
        return [table for section in self.sections for table in section.tables]


def format_time(moment: int) -> str:
    """Unix seconds as a reader sees them."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def format_summary(lead: str, table: ReportTable) -> str:
    """A paragraph and a table as plain text, with control characters spelled out."""
    rows = [[repr(cell)[1:-1] for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(filter(None, [lead, *lines, table.note]))
