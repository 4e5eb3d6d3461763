"""Lists made for another split are refused, and honest ones never, filtered or not."""

import numpy as np
import polars as pl
import pytest

from graphrec.data import protocols
from graphrec.data.dataset import Dataset
from graphrec.errors import DataError
from graphrec.evaluation import evaluate, split


def predict(train, system="neighbours", filtered=True):
    data = Dataset(train, "artist")
    heard = data.heard.toarray()
    neighbours = (heard @ heard.T) ** 2 @ heard
    scores = {
        "neighbours": neighbours,
        "worst": -neighbours,
        "popular": np.tile(heard.sum(axis=0), (len(heard), 1)),
        "random": np.random.default_rng(int(data.plays.sum())).random(heard.shape),
    }[system]
    best = np.argsort(-np.where(filtered * heard, -np.inf, scores), kind="stable")[:, :10]
    lists = {"user": np.repeat(data.users.ids, 10), "item": np.array(data.items.ids)[best.ravel()]}
    return pl.DataFrame(lists).with_row_index("rank", 1)


def make_training(listening, protocol="folds", seed=0, test_users=None, quantile=0.8):
    if protocol == "folds":
        return [fold.train for fold in protocols.split_folds(listening, "artist", seed)]
    if protocol == "halves":
        return [protocols.split_halves(listening, "artist", seed, test_users).train]
    moment = int(listening.listens["time"].quantile(quantile, "lower"))
    return [protocols.split_by_time(listening, "artist", moment).train]


def score(listening, lists, protocol):
    return evaluate(listening, [], predictions={"theirs": lists}, protocol=protocol, cutoffs=[10])


@pytest.mark.parametrize("protocol", ["folds", "halves", "time"])
def test_honest_systems_are_scored(town, protocol):
    training = make_training(town, protocol)
    kinds = [("neighbours", False), ("random", False)]
    if protocol != "folds":
        kinds += [("popular", False), ("neighbours", True), ("worst", True)]
    systems = {str(kind): [predict(train, *kind) for train in training] for kind in kinds}
    found = evaluate(town, [], predictions=systems, protocol=protocol, cutoffs=[10])
    assert found.data["predictions"][str(kinds[0])][0]["known_items"] > 100


@pytest.mark.parametrize(
    ("ours", "theirs", "filtered", "cause"),
    [
        ("folds", {"seed": 42}, True, "fold 1 of --protocol folds --seed 42"),
        ("folds", {"seed": 3}, False, "fold 1 of --protocol folds --seed 3"),
        ("folds", {"seed": 86_420}, True, "each in one fold only"),
        ("halves", {"protocol": "halves", "seed": 3}, True, "halves --seed 3"),
        ("halves", {"protocol": "halves", "test_users": 20}, True, "--seed 0 does not test"),
        ("halves", {"protocol": "time", "quantile": 0.999}, True, "leaves out"),
        ("time", {"protocol": "halves"}, True, "halves --seed 0"),
        ("time", {"protocol": "time", "quantile": 0.9}, True, "later --after"),
    ],
)
def test_lists_for_another_split_are_refused(town, ours, theirs, filtered, cause):
    lists = [predict(train, filtered=filtered) for train in make_training(town, **theirs)]
    with pytest.raises(DataError, match=f"another fold or split: .*{cause}"):
        score(town, lists, ours)


def test_lists_of_nothing_but_known_items_are_scored(town):
    (train,) = make_training(town, "halves")
    found = score(town, train.plays("artist").rename({"plays": "score"}), "halves")
    assert found.data["predictions"]["theirs"][0]["known_items"] > 100


def test_a_system_that_trained_on_everything_is_refused(town):
    with pytest.raises(DataError, match="every held-out item"):
        score(town, predict(town), "halves")


def test_any_seed_that_split_was_given_is_recognised(town, village, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    split(village, tmp_path / "out", protocol="halves", seed=97_531)
    [train] = make_training(town, "halves", 97_531)
    with pytest.raises(DataError, match="halves --seed 97531"):
        score(town, predict(train), "halves")
