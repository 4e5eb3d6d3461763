"""The parts of a report. All their text is plain: whoever shows it escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphrec.evaluation.statistics import Interval


class Strong(str):
    """A cell that stands out."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1  # how many columns, from the left, hold words and not numbers


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[tuple[float, float]]
    style: int  # a colour and a marker
    dashed: bool = False


@dataclass(frozen=True)
class LineChart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_x: bool = False


@dataclass(frozen=True)
class Whisker:
    name: str
    mean: float
    interval: Interval
    style: int


@dataclass(frozen=True)
class WhiskerChart:
    title: str
    x_label: str
    whiskers: Sequence[Whisker]
    reach: float  # charts side by side share a scale


Chart = LineChart | WhiskerChart


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Document:
    title: str
    lead: str
    sections: Sequence[Section]
    record: Mapping[str, str] = field(default_factory=dict)  # what a rerun needs
