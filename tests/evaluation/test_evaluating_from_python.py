"""Frames in and out, models from outside the package, and wrong arguments."""

import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from graphrec.errors import GraphrecError, SettingError
from graphrec.evaluation import evaluate, reproduce, split, tune
from graphrec.models import Candidate, Fitted, Model, Settings


class ChartSettings(Settings):
    sign: int = 1
    depth: int | str = 1
    layers: tuple[int, ...] = ()  # no spec can say this


class Chart(Model[ChartSettings]):
    """The most heard items, or with sign=-1 the least."""

    settings_type = ChartSettings

    def fit(self, data):
        return Fitted()

    def score(self, view, query):
        return [
            Candidate(item, count**self.settings.sign)
            for item, count in view.most_heard([], 10_000).items()
        ]

    def search_space(self):
        return {"sign": [-1, 1], "depth": [1, "all"]}


@pytest.fixture(scope="module")
def found(village):
    lists = village.artist_plays.select(pl.col("user").reverse(), item="artist", score="plays")
    options = {"protocol": "halves", "cutoffs": [5, 10], "predictions": {"<i>\x1b": lists}}
    return evaluate(village, ["user", "popular"], **options)


def test_frames_give_the_figures_of_files(village, village_csv, tmp_path):
    village.friendships.write_csv(friends := tmp_path / "friends.csv")
    expected = evaluate([village_csv, friends], "friends", protocol="halves")
    polars, pandas = pl.read_csv(village_csv), pd.read_csv(village_csv)
    for source in ([polars, friends], (pandas, village.friendships)):
        assert evaluate(source, "friends", protocol="halves") == expected
    assert tune(pandas, "item:neighbours=9,shrink=0") == tune(
        village_csv, "item:neighbours=9,shrink=0"
    )
    assert reproduce("lu", pandas) == reproduce("lu", village_csv)
    given = evaluate(pandas[::2], "item", test=polars[1::2])
    assert given.data["folds"][0]["held_out"] == polars.height // 2


def test_a_class_or_an_instance_is_scored_beside_specs(village):
    twin = type("Chart", (Chart,), {"score": lambda *_: []})
    models = ["popular", Chart, Chart(sign=-1, layers=(2, 1)), twin]
    options = {"test_users": 5, "cutoffs": [20]}
    results = evaluate(village, models, **options).results
    popular, chart, reverse, empty = (result.metrics for result in results)
    assert [result.model for result in results] == [
        "popular",
        "chart",
        "chart:sign=-1,layers=(2, 1)",
        "chart (2)",
    ]
    assert chart == popular != reverse
    assert (chart["fallback@20"], empty["fallback@20"]) == (0, 1)
    assert evaluate(village, models, through_graph=True, **options).results == results


def test_a_class_is_tuned_over_its_search_space(village):
    tuned = tune(village, Chart)
    frame = tuned.to_frame()
    assert frame.columns == ["model", "ndcg@10", "sign", "depth"]
    assert frame.row(0)[:3] == (tuned.model, tuned.score, 1)
    assert set(frame.to_pandas()["depth"]) == {"1", "all"}
    assert "sign" not in tune(village, Chart(sign=-1)).to_frame()
    assert tuned.model in repr(tuned)
    assert tuned.model in tuned._repr_html_()
    assert "_settings" not in tuned.to_dict()


def test_the_frames_hold_the_results(found):
    rows = found.to_frame().to_pandas().set_index(["model", "metric"])
    users, groups = found.per_user(), found.per_group()
    for result in found.results:
        assert rows.loc[result.model, "value"].to_dict() == result.metrics
        assert (
            tuple(rows.loc[(result.model, "map@5"), ["low", "high"]]) == result.intervals["map@5"]
        )
        theirs = users.filter(model=result.model)
        assert theirs["user"].n_unique() == found.data["test_users"]
        assert theirs["ndcg@10"].mean() == pytest.approx(result.metrics["ndcg@10"])
        niche = groups.filter(model=result.model, group="niche")
        assert dict(niche.select("metric", "value").rows()) == result.groups["niche"].metrics
    test, row = found.results[1].paired["ndcg@10"], rows.loc[("popular", "ndcg@10")]
    assert (row["best"], row["difference"], row["p_holm"]) == ("user", test.difference, test.p_holm)
    assert "listener-0" not in json.dumps(found.to_dict())


def test_it_prints_briefly_and_text_stays_text(found):
    text, html = repr(found), found._repr_html_()
    figure = f"{found.results[0].metrics['ndcg@10']:.4f}"
    assert (figure in text, len(text.splitlines()), "\x1b" in text) == (True, 6, False)
    assert (figure in html, "<i>" in html, "&lt;i&gt;" in html) == (True, False, True)


def test_a_split_prints_as_a_table(village, tmp_path):
    report = split(village, tmp_path / "<i>", protocol="halves")
    assert repr(report).splitlines()[2].split()[:2] == ["1", "fold-1/train"]
    assert "&lt;i&gt; (protocol halves" in report._repr_html_()


def test_numpys_numbers_and_dates_are_taken(village):
    options = {"cutoffs": np.array([3, 5]), "seed": np.int64(1), "after": date(2025, 10, 1)}
    found = json.loads(json.dumps(evaluate(village, ("popular",), **options).to_dict()))
    assert (found["settings"]["cutoffs"], found["data"]["folds"][0]["after"]) == (
        [3, 5],
        1759276800,
    )


CALLS = {
    evaluate: {},
    tune: {"model": "item"},
    split: {"out": "out"},
    reproduce: {"paper": "lu"},
}


@pytest.mark.parametrize("function", CALLS)
def test_a_value_of_the_wrong_kind_is_named_for_every_argument(function):
    for name in function.__wrapped__.__annotations__.keys() - {"return"}:
        for value in (object(), {1: 2}, np.eye(2), [[3]], 1j):
            with pytest.raises(SettingError, match=f"^{name} must be"):
                function(**{"source": "missing.csv"} | CALLS[function] | {name: value})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": None}, "source must be"),
        ({"source": []}, "source must be"),
        ({"source": pl.DataFrame({"a": [1]})}, "columns"),
        ({"cutoffs": 10}, "list of lengths"),
        ({"models": 3}, "models must be"),
        ({"models": dict}, "subclass"),
        ({"seed": "a"}, "seed must be"),
        ({"level": "album"}, "artist or song"),
        ({"read_options": {"colums": {}}}, "columns"),
        ({"read_options": {"columns": 3}}, "columns"),
        ({"after": pd.NaT}, "takes a date"),
        ({"k": 10}, "'k'"),
    ],
)
def test_a_wrong_argument_is_named(options, cause):
    with pytest.raises(GraphrecError, match=cause):
        evaluate(**{"source": "missing.csv", "models": "popular"} | options)
