"""The charts that an evaluation and the papers' experiments have in common."""

from collections.abc import Mapping

from graphrec.evaluation.report.document import Line, LineChart
from graphrec.evaluation.results import Rows

_LABELS = {
    "ndcg": "nDCG",
    "map": "mAP",
    "long_tail": "long tail",
    "friends": "heard by a friend",
    "n": "N, the length of the list",
    "beta": "β",
}


def label(key: str) -> str:
    name, at, n = key.partition("@")
    return f"{_LABELS.get(name, name)}{at}{n}"


def chart(
    title: str, x: str, y: str, series: Mapping[str, Rows], styles: Mapping[str, int]
) -> LineChart:
    lines = [
        Line(name, [(row[x], row[y]) for row in rows], styles[name])
        for name, rows in series.items()
    ]
    return LineChart(title, label(x), label(y), lines, log_x=x == "n")


def curve_charts(curves: Mapping[str, Rows]) -> list[LineChart]:
    styles = {name: style for style, name in enumerate(curves)}
    return [
        chart("Precision against recall", "recall", "precision", curves, styles),
        chart("Accuracy against N", "n", "accuracy", curves, styles),
    ]


def alpha_q_chart(name: str, ours: Rows, published: Rows | None = None) -> LineChart:
    lines = [
        Line(
            f"alpha {alpha:g}{', published' * dashed}",
            [(row["q"], row["map@500"]) for row in rows if row["alpha"] == alpha],
            style,
            dashed,
        )
        for rows, dashed in ((ours, False), (published or [], True))
        for style, alpha in enumerate(sorted({row["alpha"] for row in rows}))
    ]
    return LineChart(f"mAP over alpha and q: {name}", "q", "mAP@500", lines)
