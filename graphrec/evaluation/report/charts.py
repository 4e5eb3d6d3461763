"""The charts that an evaluation and the papers' experiments have in common."""

from collections.abc import Mapping

from graphrec.evaluation.report.document import Line, LineChart, Points

_LABELS = {
    "ndcg": "nDCG",
    "map": "mAP",
    "long_tail": "long tail",
    "friends": "heard by a friend",
    "n": "N, the length of the list",
    "beta": "β",
}


def label_metric(key: str) -> str:
    """A key such as `ndcg@10` as a reader sees it."""
    name, at, n = key.partition("@")
    return f"{_LABELS.get(name, name)}{at}{n}"


def chart_series(
    title: str, x: str, y: str, series: Mapping[str, Points], styles: Mapping[str, int]
) -> LineChart:
    """One line a series, through the keys `x` and `y` of its points."""
    lines = [
        Line(name, [(row[x], row[y]) for row in rows], styles[name])
        for name, rows in series.items()
    ]
    return LineChart(title, label_metric(x), label_metric(y), lines, log_x=x == "n")


def chart_curves(curves: Mapping[str, Points]) -> list[LineChart]:
    """Schedl et al.'s two figures, from each model's metrics by length of list."""
    styles = {name: style for style, name in enumerate(curves)}
    return [
        chart_series("Precision against recall", "recall", "precision", curves, styles),
        chart_series("Accuracy against N", "n", "accuracy", curves, styles),
    ]


def chart_alpha_q(name: str, ours: Points, published: Points | None = None) -> LineChart:
    """mAP against q, with a line for each alpha. Published figures are dashed."""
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
