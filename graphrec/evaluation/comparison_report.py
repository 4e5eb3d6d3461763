"""An evaluation as a document."""

from collections.abc import Mapping, Sequence

from graphrec.evaluation.report.charts import (
    chart_alpha_q,
    chart_curves,
    chart_series,
    label_metric,
)
from graphrec.evaluation.report.document import (
    Document,
    LineChart,
    Points,
    ReportTable,
    Section,
    Strong,
    Whisker,
    WhiskerChart,
    format_time,
)
from graphrec.evaluation.results import (
    Evaluation,
    Figures,
    GroupResult,
    Result,
    choose_headline_cutoff,
)

_SPLITS = {
    "folds": "five folds of each user's {level}s",
    "halves": "half of each test user's {level}s hidden",
    "time": "everything after {after} held out",
    "given": "the given split",
}


def describe_evaluation(evaluation: Evaluation) -> Document:
    """The tables and charts of an evaluation."""
    results, cutoffs = evaluation.results, evaluation.settings["cutoffs"]
    n = choose_headline_cutoff(cutoffs)
    keys = [f"ndcg@{n}", f"map@{cutoffs[-1]}"]
    sections = [
        Section(
            "Accuracy",
            "Each figure is a mean over test users. Whiskers are 95% confidence intervals.",
            _tabulate_accuracy(results, keys, cutoffs),
            [
                _chart_intervals(label_metric(key), key, {r.model: r for r in results})
                for key in keys
            ],
        ),
        Section("What the lists are made of", tables=[_tabulate_beyond_accuracy(results, n)]),
        _describe_groups(results, keys[0]),
    ]
    if "predictions" in evaluation.data:
        sections.append(_describe_systems(evaluation.data["predictions"], cutoffs[-1]))
    if evaluation.figures:
        sections[1:1] = _describe_sweeps(evaluation.figures, len(evaluation.data["folds"]) > 1)
    record = {
        "Protocol": evaluation.protocol,
        "Seed": evaluation.seed,
        "Settings": evaluation.settings,
        **{f"Fold {i}": fold for i, fold in enumerate(evaluation.data["folds"], 1)},
        **{result.model: result.settings for result in results},
        "Versions": evaluation.versions,
    }
    return Document("Evaluation", _write_lead(evaluation, keys[0]), sections, record)


def _write_lead(evaluation: Evaluation, key: str) -> str:
    after = evaluation.data["folds"][0].get("after")
    split = _SPLITS[evaluation.protocol].format(
        level=evaluation.settings["level"], after=after and format_time(after)
    )
    best = max(evaluation.results, key=lambda result: result.metrics[key])
    verb = "leads with" if len(evaluation.results) > 1 else "reaches"
    return (
        f"Test users: {evaluation.data['test_users']:,}, with {split}. "
        f"{best.model} {verb} {label_metric(key)} {best.metrics[key]:.4f}."
    )


def _tabulate_accuracy(
    results: Sequence[Result], keys: Sequence[str], cutoffs: Sequence[int]
) -> list[ReportTable]:
    def cell(result: Result, key: str) -> str:
        text = f"{result.metrics[key]:.4f}"
        return text if key in result.paired or len(results) == 1 else Strong(text)

    def format_test(result: Result, key: str) -> list[str]:
        ends, test = result.intervals[key], result.paired.get(key)
        p = "best" if test is None else "–" if test.p_holm is None else f"{test.p_holm:.3f}"
        interval = f"{ends[0]:.3f}–{ends[1]:.3f}" if ends else "–"
        return [cell(result, key), interval, "<0.001" if p == "0.000" else p]

    names = ("ndcg", "map", "precision", "recall", "accuracy")
    return [
        ReportTable(
            "Against the best model",
            ["model", *(head for key in keys for head in (label_metric(key), "95% interval", "p"))],
            [[r.model, *(text for key in keys for text in format_test(r, key))] for r in results],
            "p: paired t-test over users, with Holm's correction.",
        ),
        ReportTable(
            "By length of list",
            ["model", "N", *map(label_metric, names)],
            [
                [r.model, str(size), *(cell(r, f"{name}@{size}") for name in names)]
                for size in cutoffs
                for r in results
            ],
            "Accuracy is hits as a share of the hits that were possible.",
        ),
    ]


def _tabulate_beyond_accuracy(results: Sequence[Result], n: int) -> ReportTable:
    formats = {"coverage": ".1%", "novelty": ".2f", "long_tail": ".1%", "fallback": ".1%"}
    formats |= {"friends": ".1%"} if f"friends@{n}" in results[0].metrics else {}
    return ReportTable(
        f"Lists of {n}",
        ["model", *map(label_metric, formats)],
        [[r.model, *(f"{r.metrics[f'{k}@{n}']:{formats[k]}}" for k in formats)] for r in results],
        "Coverage: the share of the catalogue in any list. Novelty: bits, one more for each "
        "halving of listeners. Long tail: outside the popular items that hold half of all "
        "user–item pairs. Fallback: popular items that fill a short list.",
    )


def _describe_systems(systems: Mapping[str, Sequence[Mapping[str, int]]], longest: int) -> Section:
    keys = list(next(iter(systems.values()))[0])
    table = ReportTable(
        "Predictions, summed over the folds",
        ["system", *(key.replace("_", " ") for key in keys)],
        [
            [name, *(f"{sum(fold[key] for fold in folds):,}" for key in keys)]
            for name, folds in systems.items()
        ],
        "Missing users score 0. Known items were removed. Unknown items, which training lacks, are "
        f"misses. Short lists have fewer than {longest} items, and get the models' fallback.",
    )
    return Section("Other systems", tables=[table])


def _describe_groups(results: Sequence[Result], key: str) -> Section:
    groups = results[0].groups
    table = ReportTable(
        f"{label_metric(key)} by group",
        ["model", *(f"{name} ({group.users:,})" for name, group in groups.items())],
        [[r.model, *(f"{g.metrics[key]:.4f}" for g in r.groups.values())] for r in results],
    )
    x_max = max(
        _find_high_end(group, key) for result in results for group in result.groups.values()
    )
    charts = [
        _chart_intervals(
            f"{name.title()} listeners", key, {r.model: r.groups[name] for r in results}, x_max
        )
        for name in groups
    ]
    text = (
        "Test users are halved by their plays (light, heavy) and by how popular their music is "
        "(niche, mainstream), both in training. New users have no training plays."
    )
    return Section("Groups of listeners", text, [table], charts)


def _chart_intervals(
    title: str, key: str, results: Mapping[str, Result | GroupResult], x_max: float | None = None
) -> WhiskerChart:
    whiskers = [
        Whisker(name, each.metrics[key], each.intervals[key], style)
        for style, (name, each) in enumerate(results.items())
    ]
    x_max = x_max or max(_find_high_end(each, key) for each in results.values())
    return WhiskerChart(title, label_metric(key), whiskers, x_max)


def _find_high_end(result: Result | GroupResult, key: str) -> float:
    return max(result.intervals[key] or [result.metrics[key]])


def _describe_sweeps(figures: Figures, several_folds: bool) -> list[Section]:
    names = dict.fromkeys([*figures.curves, *figures.beta, *figures.discover])
    styles = {name: style for style, name in enumerate(names)}
    basis = f"Test users: {figures.users:,}{', in the first fold' * several_folds}."

    def chart_sweep(setting: str, titles: Mapping[str, str]) -> list[LineChart]:
        series = getattr(figures, setting)
        return [chart_series(titles[key], setting, key, series, styles) for key in titles if series]

    friends = {"friends@10": "Friends' music in the list", "ndcg@10": "Accuracy as β rises"}
    discovery = {"ndcg@10": "What it costs", "long_tail@10": "What it brings"}
    return [
        Section(
            "Short lists and long ones",
            "Each point is one length of list, from 1 to 500, as in Schedl et al. (2014).",
            charts=chart_curves(figures.curves),
        ),
        Section(
            "Alpha and q",
            "In the models of Lu, Xiong and Liu, alpha sets how a similarity is normalised, and q "
            f"how much the nearest neighbours count. {basis}",
            charts=[chart_alpha_q(name, rows) for name, rows in figures.alpha_q.items()],
        ),
        Section(
            "The effect of β",
            f"A higher β gives friends more weight than other neighbours. {basis}"
            if figures.beta
            else "The data has no friendships, so β changes nothing.",
            charts=chart_sweep("beta", friends),
        ),
        Section(
            "The cost of discovery",
            f"--discover moves less heard music up the list. {basis}",
            [_tabulate_discovery(figures.discover)],
            chart_sweep("discover", discovery),
        ),
    ]


def _tabulate_discovery(series: Mapping[str, Points]) -> ReportTable:
    def change(row: Mapping[str, float], baseline: float) -> str:
        return f"{row['ndcg@10'] / baseline - 1:+.1%}" if baseline and row["discover"] else "–"

    return ReportTable(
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
