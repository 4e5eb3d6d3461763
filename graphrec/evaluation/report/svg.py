"""Charts as inline SVG. Markers differ as well as colours, so that they survive grey print."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import wrap

from graphrec.evaluation.report.document import Line, LineChart, WhiskerChart

WIDTH, HEIGHT = 460, 300
COLOURS = (
    *("#0b6bb0", "#d1570a", "#0a8a62", "#a3408f", "#59606b", "#b08600"),
    *("#2aa0c8", "#b3202c", "#6c9a1f", "#6047c2", "#1c2128", "#8a5a3b"),
)
MARKERS = (
    "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0 -6.4 0",
    "m-3 -3h6v6h-6z",
    "m0 -4l3.8 7h-7.6z",
    "m0 -4l4 4l-4 4l-4 -4z",
    "m0 4l3.8 -7h-7.6z",
)


@dataclass(frozen=True)
class Axis:
    """A scale from its first and last tick to the pixels `start` and `end`."""

    ticks: Sequence[float]
    start: float
    end: float
    log: bool = False

    def at(self, value: float) -> float:
        """The pixel of a value."""
        low, high = self.ticks[0], self.ticks[-1]
        if self.log:
            low, high, value = map(math.log, (low, high, value))
        return round(self.start + (self.end - self.start) * (value - low) / (high - low), 1)


def draw_lines(chart: LineChart) -> str:
    """The SVG of a line chart, without its legend."""
    xs, ys = zip(*(point for line in chart.lines for point in line.points), strict=True)
    x_ticks = _log_ticks(max(xs)) if chart.log_x else round_ticks(min(xs), max(xs))
    x = Axis(x_ticks, 58, WIDTH - 16, chart.log_x)
    y = Axis(round_ticks(0, max(ys)), HEIGHT - 44, 10)
    parts = _x_axis(x, chart.x_label, y.end, y.start)
    for tick in y.ticks:
        parts.append(f'<path class="grid" d="M{x.start} {y.at(tick)}H{x.end}"/>')
        parts.append(_text(x.start - 7, y.at(tick) + 4, f"{tick:g}", "end"))
    turned = _text(-(y.start + y.end) / 2, 13, chart.y_label, "middle", "label")
    parts.append(f'<g transform="rotate(-90)">{turned}</g>')
    for line in chart.lines:
        points = [(x.at(across), y.at(up)) for across, up in line.points]
        parts.append(_stroke(line, points))
        for pixel, (across, up) in zip(points, line.points, strict=True):
            parts.append(_marker(line.style, *pixel, f"{line.name}: {across:.4g}, {up:.4g}"))
    return _svg(chart.title, WIDTH, HEIGHT, parts)


def draw_whiskers(chart: WhiskerChart) -> str:
    """The SVG of a whisker chart."""
    names = [wrap(whisker.name.replace(",", ", "), 24) for whisker in chart.whiskers]
    step = 12 + 13 * max(map(len, names))
    left = 16 + 6.8 * max(len(line) for name in names for line in name)
    x = Axis(round_ticks(0, chart.x_max), left, WIDTH - 16)
    bottom = 8 + step * len(names)
    parts = _x_axis(x, chart.x_label, 4, bottom)
    for row, (whisker, name) in enumerate(zip(chart.whiskers, names, strict=True)):
        y = 6 + step * (row + 0.5)
        for index, line in enumerate(name):
            parts.append(_text(left - 8, y + 4 + 13 * (index - (len(name) - 1) / 2), line, "end"))
        if whisker.interval:
            low, high = map(x.at, whisker.interval)
            path = f"M{low} {y - 4}v8M{low} {y}H{high}M{high} {y - 4}v8"
            parts.append(f'<path class="line" stroke="{_colour(whisker.style)}" d="{path}"/>')
        parts.append(_marker(whisker.style, x.at(whisker.mean), y, f"{whisker.mean:.4g}"))
    return _svg(chart.title, WIDTH, bottom + 44, parts)


def draw_swatch(line: Line) -> str:
    """The SVG that stands for a line in a legend."""
    drawn = _stroke(line, [(0, 6), (28, 6)]) + _marker(line.style, 14, 6, line.name)
    return f'<svg viewBox="0 0 28 12" aria-hidden="true">{drawn}</svg>'


def round_ticks(low: float, high: float) -> list[float]:
    """A few round numbers that enclose the range."""
    rough = (high - low or 1) / 6
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return [round(tick * step, 12) for tick in range(first, last + 1)]


def _log_ticks(high: float) -> list[float]:
    ticks = [1.0]
    while ticks[-1] < max(high, 2):
        ticks.append(ticks[-1] * (2, 2, 2.5)[len(ticks) % 3])
    return ticks


def _x_axis(x: Axis, label: str, top: float, bottom: float) -> list[str]:
    parts = [_text((x.start + x.end) / 2, bottom + 38, label, "middle", "label")]
    for tick in x.ticks:
        parts.append(f'<path class="grid" d="M{x.at(tick)} {top}V{bottom}"/>')
        parts.append(_text(x.at(tick), bottom + 17, f"{tick:g}", "middle"))
    return parts


def _stroke(line: Line, points: Sequence[tuple[float, float]]) -> str:
    path = "L".join(f"{x} {y}" for x, y in points)
    return (
        f'<path class="line{" dashed" * line.dashed}" stroke="{_colour(line.style)}" d="M{path}"/>'
    )


def _marker(style: int, x: float, y: float, tip: str) -> str:
    shape = f"M{x} {y}{MARKERS[style % len(MARKERS)]}"
    return f'<path fill="{_colour(style)}" d="{shape}"><title>{escape(tip)}</title></path>'


def _colour(style: int) -> str:
    return COLOURS[style % len(COLOURS)]


def _text(x: float, y: float, text: str, anchor: str, kind: str = "tick") -> str:
    return f'<text class="{kind}" x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(title: str, width: float, height: float, parts: Sequence[str]) -> str:
    head = f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escape(title)}">'
    return f"{head}{''.join(parts)}</svg>"
