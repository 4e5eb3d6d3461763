"""Other systems' lists are scored by the rules of our own."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

import graphrec
from graphrec.errors import DataError, SettingError
from graphrec.evaluation import evaluate, split
from graphrec.runtime.progress import collect_notices

pytestmark = pytest.mark.filterwarnings("ignore:Method expects CSR")  # within implicit

# Listeners: A 4, B 3, C 2, D 1, E 1.
HEARD = {"u1": "AB", "u2": "ABCE", "u3": "ABCD", "u4": "A"}
TRAIN = pl.DataFrame([(u, a) for u in HEARD for a in HEARD[u]], ["user", "artist"], orient="row")
TEST = pl.DataFrame({"user": ["u1", "u1", "u4"], "artist": ["D", "Unseen", "B"]})


def score(rows, columns=("user", "artist", "score"), **options):
    frame = pl.DataFrame(rows, columns, orient="row")
    found = evaluate(TRAIN, [], test=TEST, predictions=frame, cutoffs=[3], **options)
    per_user = {row["user"]: row for row in found.per_user().to_dicts()}
    return per_user, found.results[0].metrics, found.data["predictions"]["predictions"][0]


def predict_with_implicit(train):
    """As a stranger would: from the plain table alone."""
    plays = pd.read_csv(train, dtype=str)
    (rows, users), (columns, items) = plays["user"].factorize(), plays["artist_id"].factorize()
    heard = csr_matrix((np.ones(len(plays)), (rows, columns)))
    model = CosineRecommender(K=20, num_threads=1)
    model.fit(heard, show_progress=False)
    best, scores = model.recommend(np.arange(len(users)), heard, N=10)
    lists = {"user": users.repeat(10), "item": items[best.ravel()], "score": scores.ravel()}
    return pd.DataFrame(lists).query("score > 0")


@pytest.fixture(scope="module")
def folds(town, tmp_path_factory):
    """A split, with implicit's lists for each fold in a folder beside it."""
    out, lists = tmp_path_factory.mktemp("split"), tmp_path_factory.mktemp("lists")
    for fold in split(town, out, seed=1).folds:
        predict_with_implicit(out / fold.train_plays).to_csv(
            lists / f"{fold.fold}.csv", index=False
        )
    return out, lists


def test_known_items_go_and_unknown_ones_are_misses_that_keep_their_rank():
    rows = [("u1", "A", 9), ("u1", "unseen", 8), ("u1", "d", -1), ("u1", "D", -2), ("u1", "C", -3)]
    with collect_notices() as notices:
        users, _, counts = score(rows)
    second = 1 / math.log2(3)
    assert users["u1"]["ndcg@3"] == pytest.approx(second / (1 + second))
    assert users["u4"]["recall@3"] == 0
    assert counts == {"missing_users": 1, "known_items": 1, "unknown_items": 1, "short_lists": 0}
    assert sum(notice.startswith("predictions: 1 ") for notice in notices) == 3


@pytest.mark.parametrize("order", ["score", "rank"])
@pytest.mark.parametrize("artists", ["ZEDC", "DZCE"])
def test_ties_go_to_more_listeners_then_the_id_in_any_row_order(order, artists):
    users, _, _ = score([("u1", artist, 1) for artist in artists], ("user", "artist", order))
    assert users["u1"]["map@3"] == 1 / 2 / 2


def test_a_short_list_gets_the_fallback_of_our_models():
    rows = [("u1", "E", 1), ("u4", "C", 1)]
    users, metrics, counts = score(rows)
    assert (users["u1"]["map@3"], users["u4"]["map@3"]) == (1 / 3 / 2, 1 / 2)
    assert (metrics["fallback@3"], counts["short_lists"]) == (4 / 6, 2)
    _, metrics, _ = score(rows, fallback=False)
    assert metrics["recall@3"] == metrics["fallback@3"] == 0


@pytest.mark.parametrize("fallback", [True, False])
def test_rows_flagged_as_fallback_are_treated_as_ours(fallback):
    rows = [("u4", "C", 1, False), ("u4", "D", 2, False), ("u4", "B", 3, True)]
    users, metrics, _ = score(rows, ("user", "artist", "rank", "fallback"), fallback=fallback)
    assert (users["u4"]["recall@3"], metrics["fallback@3"]) == (fallback, fallback / 3)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("item", "B"), ("item", "name:b"), ("artist_id", "name:b"), ("artist", "b")],
)
def test_an_item_is_found_by_our_id_or_by_name(column, cell):
    assert score([("u4", cell, 0)], ("user", column, "rank"))[0]["u4"]["ndcg@3"] == 1


@pytest.mark.parametrize("level", ["artist", "song"])
def test_ids_that_training_lacks_do_not_hide_names_that_it_has(level):
    def with_ids(rows):
        return rows.with_columns(song="artist", artist_id="#" + pl.col("artist"), song_id="artist")

    lists = with_ids(TEST.with_columns(rank=1))
    options = {"test": with_ids(TEST), "predictions": lists, "level": level, "fallback": False}
    found = evaluate(TRAIN.with_columns(song="artist"), "popular", **options)
    assert [result.metrics["recall@10"] for result in found.results] == [3 / 4, 3 / 4]


@pytest.mark.parametrize(("level", "suffix"), [("artist", "csv"), ("song", "parquet")])
def test_our_own_saved_lists_get_the_figures_of_their_model(village, tmp_path, level, suffix):
    listens = village.listens.select("artist", "song", user="@" + pl.col("user").cast(str))
    split(listens, tmp_path / "out", protocol="halves", level=level)
    saved = tmp_path / "out" / "fold-1" / f"lists.{suffix}"
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(tmp_path / "out" / "fold-1" / "train")
        graph.recommend_all(saved, model="user", n=10, level=level)
    found = evaluate(tmp_path / "out", "user", predictions=saved, cutoffs=[3, 10])
    ours, theirs = found.results
    assert (theirs.model, theirs.metrics, theirs.groups) == (saved.name, ours.metrics, ours.groups)
    assert theirs.paired["ndcg@10"].p == 1
    with pytest.raises(DataError, match="folder of another split"):
        evaluate(listens, [], predictions=saved, protocol="halves", level=level, seed=1)


def test_implicit_on_five_folds_gets_what_a_count_by_hand_gives(folds, town, tmp_path):
    out, lists = folds
    hits = 0
    for fold in range(1, 6):
        test = pd.read_csv(out / f"fold-{fold}" / "test.csv").rename(columns={"artist_id": "item"})
        hits += len(pd.read_csv(lists / f"{fold}.csv").merge(test, on=["user", "item"]))
    options = {"cutoffs": [10], "fallback": False}
    found = evaluate(out, "popular", predictions={"knn": lists / "{fold}.csv"}, **options)
    popular, knn = found.results
    assert knn.metrics["precision@10"] == pytest.approx(hits / 50 / found.data["test_users"])
    assert (popular.paired["ndcg@10"].best, popular.paired["ndcg@10"].p < 0.001) == ("knn", True)

    frames = [pd.read_csv(lists / f"{fold}.csv") for fold in range(1, 6)]
    assert evaluate(town, "popular", predictions={"knn": frames}, seed=1, **options) == found
    with pytest.raises(DataError, match="4 tables for 5 folds"):
        evaluate(out, [], predictions={"knn": frames[:4]})
    stacked = pd.concat(frame.assign(fold=fold) for fold, frame in enumerate(frames, 1))
    stacked.to_csv(tmp_path / "all.csv", index=False)
    assert evaluate(out, "popular", predictions={"knn": tmp_path / "all.csv"}, **options) == found
    with pytest.raises(DataError, match="has the folds 0, 1, 2, 3, 4"):
        evaluate(out, [], predictions=stacked.assign(fold=stacked["fold"] - 1))


@pytest.mark.parametrize(
    ("numbers", "options", "cause"),
    [
        ([1], {"seed": 1}, "one list a user"),
        ([1, 1, 1, 1, 1], {"seed": 1}, "same lists for two folds"),
        ([2, 3, 4, 5, 1], {"seed": 1}, "fold 2 of --protocol folds --seed 1"),
        ([1, 2, 3, 4, 5], {}, "fold 1 of --protocol folds --seed 1"),
        ([1], {"protocol": "halves", "level": "song"}, "names no song"),
    ],
)
def test_lists_that_cannot_be_this_splits_are_refused(folds, town, numbers, options, cause):
    paths = [folds[1] / f"{number}.csv" for number in numbers]
    with pytest.raises(DataError, match=cause):
        evaluate(town, [], predictions={"knn": paths}, **options)


def test_lists_for_other_users_are_refused():
    with pytest.raises(DataError, match="other user ids"):
        score([("1", "B", 1), ("4", "B", 1)])
    with pytest.raises(SettingError, match="at least one"):
        evaluate(TRAIN, [], test=TEST, predictions=[])


def test_systems_get_names_of_their_own_and_a_place_in_the_report(write, tmp_path):
    path = write("popular", "user,who,sim", "u4,B,1")
    frame = pl.DataFrame({"user": "u1", "who": "D", "sim": 1})
    found = evaluate(
        TRAIN,
        "popular",
        test=TEST,
        predictions=[path, frame, frame],
        report=tmp_path / "report.html",
        read_options={"columns": {"item": "who", "score": "sim"}},
    )
    names = ["popular", "popular (2)", "predictions", "predictions (2)"]
    assert [result.model for result in found.results] == list(found.figures.curves) == names
    assert "missing users" in (tmp_path / "report.html").read_text("utf-8")
