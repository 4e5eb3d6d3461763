"""An evaluation as a document."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from graphrec.evaluation.report.charts import alpha_q_chart, chart, curve_charts, label
from graphrec.evaluation.report.document import (
    Document,
    Section,
    Strong,
    Table,
    Whisker,
    WhiskerChart,
)
from graphrec.evaluation.results import Evaluation, Figures, Group, Result, Rows

_SPLITS = {
    "folds": "five folds of each user's {level}s",
    "halves": "half of each test user's {level}s hidden",
    "time": "everything after {after} held out",
    "given": "the given split",
}


def of_evaluation(evaluation: Evaluation) -> Document:
    results, cutoffs = evaluation.results, evaluation.settings["cutoffs"]
    n = 10 if 10 in cutoffs else cutoffs[0]
    main = [f"ndcg@{n}", f"map@{cutoffs[-1]}"]
    sections = [
        Section(
            "Accuracy",
            "Each figure is a mean over test users. Whiskers are 95% confidence intervals.",
            _accuracy_tables(results, n, cutoffs),
            [_whiskers(label(key), key, {r.model: r for r in results}) for key in main],
        ),
        Section("What the lists are made of", tables=[_makeup(results, n)]),
        _groups(results, main[0]),
    ]
    if evaluation.figures:
        sections[1:1] = _figures(evaluation.figures, len(evaluation.data["folds"]) > 1)
    record = {
        "Protocol": evaluation.protocol,
        "Seed": str(evaluation.seed),
        "Settings": listed(evaluation.settings),
        **{f"Fold {i}": listed(fold) for i, fold in enumerate(evaluation.data["folds"], 1)},
        **{result.model: listed(result.settings) for result in results},
        "Versions": listed(evaluation.versions),
    }
    return Document("Evaluation", _lead(evaluation, main[0]), sections, record)


def listed(values: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> str:
    if isinstance(values, Mapping):
        return ", ".join(f"{key}={value}" for key, value in values.items())
    return "; ".join(map(listed, values))


def _lead(evaluation: Evaluation, key: str) -> str:
    after = evaluation.data["folds"][0].get("after")
    split = _SPLITS[evaluation.protocol].format(
        level=evaluation.settings["level"],
        after=after and f"{datetime.fromtimestamp(after, UTC):%Y-%m-%d %H:%M} UTC",
    )
    best = max(evaluation.results, key=lambda result: result.metrics[key])
    verb = "leads with" if len(evaluation.results) > 1 else "reaches"
    return (
        f"Test users: {evaluation.data['test_users']:,}, with {split}. "
        f"{best.model} {verb} {label(key)} {best.metrics[key]:.4f}."
    )


def _accuracy_tables(results: Sequence[Result], n: int, cutoffs: Sequence[int]) -> list[Table]:
    def cell(result: Result, key: str) -> str:
        text = f"{result.metrics[key]:.4f}"
        return text if key in result.paired or len(results) == 1 else Strong(text)

    def tested(result: Result, key: str) -> list[str]:
        ends, test = result.intervals[key], result.paired.get(key)
        p = "best" if test is None else "–" if test.p_holm is None else f"{test.p_holm:.3f}"
        interval = f"{ends[0]:.3f}–{ends[1]:.3f}" if ends else "–"
        return [cell(result, key), interval, "<0.001" if p == "0.000" else p]

    main = [f"ndcg@{n}", f"map@{cutoffs[-1]}"]
    names = ("ndcg", "map", "precision", "recall", "accuracy")
    return [
        Table(
            "Against the best model",
            ["model", *(head for key in main for head in (label(key), "95% interval", "p"))],
            [[r.model, *(text for key in main for text in tested(r, key))] for r in results],
            "p: paired t-test over users, with Holm's correction.",
        ),
        Table(
            "By length of list",
            ["model", "N", *map(label, names)],
            [
                [r.model, str(size), *(cell(r, f"{name}@{size}") for name in names)]
                for size in cutoffs
                for r in results
            ],
            "Accuracy is hits as a share of the hits that were possible.",
        ),
    ]


def _makeup(results: Sequence[Result], n: int) -> Table:
    forms = {"coverage": ".1%", "novelty": ".2f", "long_tail": ".1%", "fallback": ".1%"}
    forms |= {"friends": ".1%"} if f"friends@{n}" in results[0].metrics else {}
    return Table(
        f"Lists of {n}",
        ["model", *map(label, forms)],
        [[r.model, *(f"{r.metrics[f'{k}@{n}']:{forms[k]}}" for k in forms)] for r in results],
        "Coverage: the share of the catalogue in any list. Novelty: bits, one more for each "
        "halving of listeners. Long tail: outside the popular items that hold half of all "
        "user–item pairs. Fallback: popular items that fill a short list.",
    )


def _groups(results: Sequence[Result], key: str) -> Section:
    groups = results[0].groups
    table = Table(
        f"{label(key)} by group",
        ["model", *(f"{name} ({group.users:,})" for name, group in groups.items())],
        [[r.model, *(f"{g.metrics[key]:.4f}" for g in r.groups.values())] for r in results],
    )
    reach = max(_far_end(group, key) for result in results for group in result.groups.values())
    charts = [
        _whiskers(
            f"{name.title()} listeners", key, {r.model: r.groups[name] for r in results}, reach
        )
        for name in groups
    ]
    text = (
        "Test users are halved by their plays (light, heavy) and by how popular their music is "
        "(niche, mainstream), both in training. New users have no training plays."
    )
    return Section("Groups of listeners", text, [table], charts)


def _whiskers(
    title: str, key: str, marks: Mapping[str, Result | Group], reach: float | None = None
) -> WhiskerChart:
    whiskers = [
        Whisker(name, each.metrics[key], each.intervals[key], style)
        for style, (name, each) in enumerate(marks.items())
    ]
    reach = reach or max(_far_end(each, key) for each in marks.values())
    return WhiskerChart(title, label(key), whiskers, reach)


def _far_end(marks: Result | Group, key: str) -> float:
    return max(marks.intervals[key] or [marks.metrics[key]])


def _figures(figures: Figures, several_folds: bool) -> list[Section]:
    names = dict.fromkeys([*figures.curves, *figures.beta, *figures.discover])
    styles = {name: style for style, name in enumerate(names)}
    basis = f"Test users: {figures.users:,}{', in the first fold' * several_folds}."
    friends = Section("The effect of β", "The data has no friendships, so β changes nothing.")
    if figures.beta:
        friends = Section(
            friends.title,
            f"A higher β gives friends more weight than other neighbours. {basis}",
            charts=[
                chart("Friends' music in the list", "beta", "friends@10", figures.beta, styles),
                chart("Accuracy as β rises", "beta", "ndcg@10", figures.beta, styles),
            ],
        )
    return [
        Section(
            "Short lists and long ones",
            "Each point is one length of list, from 1 to 500, as in Schedl et al. (2014).",
            charts=curve_charts(figures.curves),
        ),
        Section(
            "Alpha and q",
            "In the models of Lu, Xiong and Liu, alpha sets how a similarity is normalised, and q "
            f"how much the nearest neighbours count. {basis}",
            charts=[alpha_q_chart(name, rows) for name, rows in figures.alpha_q.items()],
        ),
        friends,
        Section(
            "The cost of discovery",
            f"--discover moves less heard music up the list. {basis}",
            [_discovery(figures.discover)],
            [
                chart("What it costs", "discover", "ndcg@10", figures.discover, styles),
                chart("What it brings", "discover", "long_tail@10", figures.discover, styles),
            ],
        ),
    ]


def _discovery(series: Mapping[str, Rows]) -> Table:
    def change(row: Mapping[str, float], plain: float) -> str:
        return f"{row['ndcg@10'] / plain - 1:+.1%}" if plain and row["discover"] else "–"

    return Table(
        "Discovery, in lists of 10",
        ["model", "discover", "nDCG", "change", "long tail", "coverage", "novelty"],
        [
            [
                name,
                f"{row['discover']:g}",
                f"{row['ndcg@10']:.4f}",
                change(row, rows[0]["ndcg@10"]),
                f"{row['long_tail@10']:.1%}",
                f"{row['coverage@10']:.1%}",
                f"{row['novelty@10']:.2f}",
            ]
            for name, rows in series.items()
            for row in rows
            if row["discover"] in (0, 0.25, 0.5, 1)
        ],
    )
