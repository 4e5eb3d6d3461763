"""Schedl, Vall and Farrahi (2014): user geospatial context for music recommendation."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from graphrec.data.splits import select_users
from graphrec.data.tables import Listening
from graphrec.errors import DataError
from graphrec.evaluation.fold_evaluator import FoldEvaluator, ModelMetrics
from graphrec.evaluation.report.charts import chart_curves
from graphrec.evaluation.report.document import Points, ReportTable, Section
from graphrec.evaluation.sources import SplitOptions, choose_level
from graphrec.evaluation.sweeps import CURVE_SIZES, trace_curve
from graphrec.geo import locating, places
from graphrec.models import parse
from graphrec.models.query import Query
from graphrec.runtime.progress import notice

TITLE = "Schedl, Vall and Farrahi (2014), reproduced"
FEWEST_ARTISTS = 5
MOST_ACTIVE = 767
SETTINGS = "score=grow,neighbours=all"
# The paper's results are plots without numbers. This is what its text says of each model.
PUBLISHED_STANDINGS = {
    "cf+geo": "best, by a small margin",
    "cf": "just below cf+geo",
    "cf+cult-continent": "not below cf",
    "cf+cult-country": "below cf, above cult",
    "cf+cult-state": "below cf, above cult",
    "geo": "like cult, but steadier",
    "geo-centroid": "not run",
    "cult-continent": "like geo",
    "cult-country": "like geo",
    "cult-state": "like geo",
    "random": "worst",
}
PUBLISHED_PEARSON = {"precision": 0.9987, "recall": 0.9547}
STATISTICS = ("amount", "min", "q1", "median", "mean", "q3", "max")
PUBLISHED_TABLE = {
    "users": (27_778, 5, 7, 10, 27.69, 17, 89_320),
    "artists": (21_397, 1, 1, 2, 35.95, 9, 11_850),
    "tracks": (108_676, 1, 1, 1, 7.08, 4, 2_753),
    "continents": (7, 9, 4_506, 101_400, 109_900, 142_200, 374_300),
    "countries": (166, 1, 12, 71, 4_633, 555, 151_600),
    "states": (871, 1, 7, 40, 814.6, 194, 148_900),
}


def run(
    listening: Listening,
    test: Listening | None,
    seed: int,
    users: int = MOST_ACTIVE,
    emd: str = "components",
) -> dict[str, Any]:
    """Table 1 and the curves, for everyone and for the `users` most active."""
    choose_level(listening, "artist")
    parts = [listening] if test is None else [listening, test]
    activity = (
        pl.concat(part.artist_plays for part in parts)
        .group_by("user")
        .agg(pl.col("plays").sum(), artists=pl.col("artist").n_unique())
        .filter(pl.col("artists") >= FEWEST_ARTISTS)
        .sort(-pl.col("plays"), pl.col("user").cast(pl.String))
    )
    if activity.is_empty():
        raise DataError(f"The experiment needs users with at least {FEWEST_ARTISTS} artists.")
    split = SplitOptions("folds" if test is None else "given", seed)
    subset = activity["user"].head(users)
    active = _run_models([select_users(part, subset) for part in parts], split, emd)
    parts = [select_users(part, activity["user"]) for part in parts]
    everyone = _run_models(parts, split, "components") if len(subset) < activity.height else active
    published = {
        name: dict(zip(STATISTICS, row, strict=True)) for name, row in PUBLISHED_TABLE.items()
    }
    return {
        "protocol": split.protocol,
        "settings": {"models": SETTINGS, "fallback": False, "emd_of_most_active": emd},
        "table_1": {"ours": _count_events(parts), "published": published},
        "all": {"users": activity.height, "order": _rank_models(everyone), "curves": everyone},
        "most_active": {"users": len(subset), "order": _rank_models(active), "curves": active},
        "published_places": PUBLISHED_STANDINGS,
        "pearson": {
            "ours": {key: _correlate(active, everyone, key) for key in PUBLISHED_PEARSON},
            "published": PUBLISHED_PEARSON,
        },
    }


def describe(findings: Mapping[str, Any]) -> tuple[str, list[Section]]:
    """The opening paragraph and the sections of a report on what `run` found."""
    everyone, active, pearson = findings["all"], findings["most_active"], findings["pearson"]
    split = "five folds" if findings["protocol"] == "folds" else "the split that the files hold"
    lead = (
        f"Users with at least {FEWEST_ARTISTS} artists: {everyone['users']:,}. The paper's models "
        f"on {split}, with no popular fallback. The published figures come from the Million "
        "Musical Tweets Dataset; on other data, compare the order of the models. Location "
        "helps more where the items are venues than where they are music."
    )
    statistics = ReportTable(
        "Table 1: listening events",
        ["level", "", "amount", "min", "1st qu.", "median", "mean", "3rd qu.", "max"],
        [
            [name, source, *(f"{value:,.2f}".removesuffix(".00") for value in rows[name].values())]
            for name in PUBLISHED_TABLE
            for source, rows in findings["table_1"].items()
            if name in rows
        ],
        labels=2,
    )
    correlation = ReportTable(
        "Most active against all",
        ["over N", "ours", "published"],
        [
            [key, "–" if ours is None else f"{ours:.4f}", f"{pearson['published'][key]:.4f}"]
            for key, ours in pearson["ours"].items()
        ],
        "Pearson's r, as a mean over the paper's models that do not use geo.",
    )
    return lead, [
        Section("The data", tables=[statistics]),
        Section(
            f"The {active['users']:,} most active users",
            "The paper's Figures 1 and 2. Neighbours come from this subset alone.",
            [_tabulate_ranking(active, "Most active users"), correlation],
            chart_curves(active["curves"]),
        ),
        Section(
            f"All {everyone['users']:,} users",
            "The paper could not run geo for everyone.",
            [_tabulate_ranking(everyone, "All users")],
            chart_curves(everyone["curves"]),
        ),
    ]


def _run_models(parts: list[Listening], split: SplitOptions, emd: str) -> dict[str, Points]:
    scores: dict[str, list[ModelMetrics]] = defaultdict(list)
    left_out: dict[str, str] = {}
    for fold in split.make_folds(parts[0], parts[1] if parts[1:] else None, "artist"):
        evaluator = FoldEvaluator.of(fold, "artist")
        for name in PUBLISHED_STANDINGS:
            model = parse(f"{name}:{SETTINGS}" + f",emd={emd}" * name.endswith("geo"))
            try:
                scores[name].append(evaluator.score(model, CURVE_SIZES, Query(fallback=False)))
            except DataError as error:
                left_out[name] = str(error)
    if left_out.keys() >= PUBLISHED_STANDINGS.keys() - {"cf", "random"}:
        raise DataError(f"The experiment compares location models. {left_out['geo']}")
    for name, reason in left_out.items():
        notice(f"Left out {name}. {reason}")
    return {
        name: trace_curve(ModelMetrics.average(scores[name]))
        for name in scores
        if name not in left_out
    }


def _count_events(parts: list[Listening]) -> dict[str, dict[str, float]]:
    def totals(rows: list[pl.DataFrame], key: str) -> pl.DataFrame:
        return pl.concat(rows).group_by(key).agg(pl.col("plays").sum())

    artist_plays = [part.artist_plays for part in parts]
    regions = totals([locating.visits(part) for part in parts], "location")
    levels = np.array([places.location_level(location) for location in regions["location"]], str)
    events = {
        "users": totals(artist_plays, "user"),
        "artists": totals(artist_plays, "artist"),
        "tracks": totals([part.song_plays for part in parts], "song"),
        "continents": regions.filter(levels == "continent"),
        "countries": regions.filter(levels == "country"),
        "states": regions.filter(levels == "state"),
    }
    table = {}
    for name, rows in events.items():
        if len(plays := rows["plays"].to_numpy()):
            least, q1, median, q3, most = np.quantile(plays, [0, 0.25, 0.5, 0.75, 1]).tolist()
            row = len(plays), least, q1, median, float(plays.mean()), q3, most
            table[name] = dict(zip(STATISTICS, row, strict=True))
    return table


def _get_point(rows: Points, n: int) -> dict[str, float]:
    return rows[CURVE_SIZES.index(n)]


def _rank_models(curves: Mapping[str, Points]) -> list[str]:
    return sorted(curves, key=lambda name: -_get_point(curves[name], 10)["precision"])


def _correlate(
    active: Mapping[str, Points], everyone: Mapping[str, Points], key: str
) -> float | None:
    pairs = [
        np.array([[row[key] for row in curves[name]] for curves in (active, everyone)])
        for name in active
        if "geo" not in name
    ]
    found = [np.corrcoef(pair)[0, 1] for pair in pairs if np.ptp(pair, axis=1).all()]
    return float(np.mean(found)) if found else None


def _tabulate_ranking(part: Mapping[str, Any], title: str) -> ReportTable:
    shown = (("precision", 10), ("recall", 10), ("recall", 100), ("recall", 500))
    return ReportTable(
        f"{title}, by precision@10",
        ["model", "in the paper", *(f"{key}@{n}" for key, n in shown)],
        [
            [
                name,
                PUBLISHED_STANDINGS[name],
                *(f"{_get_point(part['curves'][name], n)[key]:.4f}" for key, n in shown),
            ]
            for name in part["order"]
        ],
        "The paper plots its results without numbers, so its column gives what the text states.",
        labels=2,
    )
