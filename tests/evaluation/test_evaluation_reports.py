import json
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.data.splits import hold_out
from graphrec.data.tables import table
from graphrec.errors import DataError, InputError
from graphrec.evaluation import evaluate, reproduce
from graphrec.evaluation.report import document as parts
from graphrec.evaluation.report.page import render_page
from graphrec.evaluation.report.svg import round_ticks
from graphrec.evaluation.sources import find_given_split


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.charts, self.text = set(), set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.charts += [value for name, value in attributes if name == "aria-label"]

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture(scope="module")
def schedl(village, tmp_path_factory):
    """One user keeps four artists, and the last has none."""
    theirs = village.plays("artist").filter(pl.col("user") == "listener-002")
    path = tmp_path_factory.mktemp("report") / "schedl.html"
    listening = hold_out(village, "artist", theirs.slice(4))
    found = reproduce("schedl", listening, users=15, report=path)
    return listening, found.to_dict(), Page(path.read_text("utf-8"))


def test_the_report_has_every_figure_and_needs_nothing_else(village, tmp_path):
    path = tmp_path / "report.html"
    found = evaluate(village, ["user", "item"], protocol="halves", report=path)
    shown = Page(path.read_text("utf-8"))
    assert set(shown.charts) >= {
        "Precision against recall",
        "Accuracy against N",
        "mAP over alpha and q: user",
        "mAP over alpha and q: item",
        "Accuracy as β rises",
        "What it costs",
        "Niche listeners",
    }
    assert f"{found.results[0].metrics['ndcg@10']:.4f}" in shown.text
    assert not shown.tags & {"script", "link", "img"}
    assert not shown.attributes & {"src", "href"}
    assert found.results == evaluate(village, ["user", "item"], protocol="halves").results


def test_a_point_of_a_figure_is_what_that_setting_scores(village, tmp_path):
    def scored(spec, key, **options):
        return evaluate(village, spec, protocol="halves", **options).results[0].metrics[key]

    figures = evaluate(village, "user", protocol="halves", report=tmp_path / "r.html").figures
    point = {"alpha": 0, "q": 2, "map@500": scored("user:alpha=0,q=2", "map@500")}
    assert point in figures.alpha_q["user"]
    by_beta = {row["beta"]: row["ndcg@10"] for row in figures.beta["user"]}
    assert by_beta[0.5] == scored("user", "ndcg@10", beta=0.5)
    assert figures.discover["user"][-1]["ndcg@10"] == scored("user", "ndcg@10", discover=1)


def test_one_user_with_no_hit_and_no_friend_still_gets_a_page(write, tmp_path):
    train, test = write("a.csv", "user,artist", "u,A"), write("b.csv", "user,artist", "u,B")
    found = evaluate(train, "popular", test=test, report=tmp_path / "r.html")
    json.dumps(found.to_dict(), allow_nan=False)
    assert "no friendships" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_never_replaces_a_data_file(village_csv):
    with pytest.raises(InputError, match="another name"):
        evaluate(village_csv, "popular", report=village_csv)


def test_text_stays_text():
    text = '"><i x="'
    charts = [
        parts.LineChart(text, text, text, [parts.Line(text, [(0, 1)], 0)]),
        parts.WhiskerChart(text, text, [parts.Whisker(text, 0.5, None, 0)], 1),
    ]
    tables = [parts.ReportTable(text, [text], [[text], [parts.Strong(text)]], text)]
    sections = [parts.Section(text, text, tables, charts)]
    shown = Page(render_page(parts.Document(text, text, sections, {text: text})))
    assert "i" not in shown.tags
    assert shown.charts == [text, text]


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_ticks_are_few_and_enclose_the_range(one, other):
    low, high = sorted((one / 1e5, other / 1e5))
    ticks = round_ticks(low, high)
    assert ticks[0] <= low <= high <= ticks[-1]
    assert 2 <= len(set(ticks)) == len(ticks) <= 9


def test_schedls_table_counts_the_listens_of_users_with_five_artists(schedl):
    listening, found, _ = schedl
    listens = listening.listens.filter(pl.col("user") != "listener-002")
    ours = found["table_1"]["ours"]
    assert ours["users"]["amount"] == found["all"]["users"] == 22
    for name, column in (("users", "user"), ("tracks", "song"), ("countries", "country")):
        events = listens.drop_nulls(column).group_by(column).len()["len"]
        row = ours[name]
        assert (row["amount"], row["median"]) == (len(events), events.median())
        assert row["max"] == events.max()


def test_schedls_subset_is_correlated_with_all_over_the_models_without_geo(schedl):
    _, found, shown = schedl
    subset, everyone = found["most_active"], found["all"]
    assert (subset["users"], len(subset["order"])) == (15, 11)
    correlations = [
        np.corrcoef(
            [[row["recall"] for row in part["curves"][name]] for part in (subset, everyone)]
        )
        for name in subset["order"]
        if "geo" not in name
    ]
    assert found["pearson"]["ours"]["recall"] == pytest.approx(np.mean(correlations, 0)[0, 1])
    assert shown.charts == ["Precision against recall", "Accuracy against N"] * 2


def test_schedls_experiment_needs_places(village_csv):
    with pytest.raises(DataError, match="compares location models"):
        reproduce("schedl", village_csv)


@pytest.mark.parametrize("made_up", [False, True])
def test_lus_last_table_fills_with_friends_music(town, made_up):
    listening = town.replace(friendships=table("friendships")) if made_up else town
    found = reproduce("lu", listening, users=110).to_dict()
    assert (found["protocol"], found["data"]) == ("halves", {"users": 110, "test_users": 10})
    assert found["table_5"]["made_up"] == made_up
    counts = [len(each["friend_places"]) for each in found["table_5"]["lists"]]
    assert counts[0] < counts[-1] == 10
    assert found == reproduce("lu", listening, users=110).to_dict()


def test_a_given_split_is_cut_to_lus_proportions_or_pooled(town, tmp_path):
    plays = town.artist_plays.rename({"artist": "artist_id"}).with_row_index()
    for name, rest in (("train", pl.col("index") % 2 == 0), ("test", pl.col("index") % 2 == 1)):
        plays.filter(rest).drop("index").write_csv(tmp_path / f"{name}.csv")
    assert reproduce("lu", tmp_path, pool=True).to_dict()["protocol"] == "halves"
    found = reproduce("lu", tmp_path, users=55).to_dict()
    assert (found["protocol"], found["data"]) == ("given", {"users": 55, "test_users": 5})


@pytest.mark.parametrize(
    ("names", "held"),
    [
        (["train.csv", "Test.csv", "friends.csv"], ["Test.csv"]),
        (["train_triplets.txt", "test_visible.txt", "test_hidden.txt"], ["test_hidden.txt"]),
        (["train.csv", "latest.csv"], None),
        (["train_triplets.txt", "unique_tracks.txt"], None),
    ],
)
def test_a_folder_that_holds_a_split_is_recognised(write, tmp_path, names, held):
    for name in names:
        write(name)
    _, test = find_given_split(tmp_path)
    assert (test and [file.name for file in test]) == held
