"""What every model promises. One that enters the registry inherits these tests."""

import pickle
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest

import graphrec
from graphrec import models
from graphrec.data.dataset import Dataset
from graphrec.demo import community
from graphrec.models import Query
from graphrec.models.fitting import fit_model
from graphrec.recommend import batches
from graphrec.recommend.batches import rank_lists
from graphrec.store.item_index import ItemIndex
from tests.models.outside import PureSvd
from tests.samples import ids, write_table

models.resolve(PureSvd)
NAMES = [*models.MODEL_NAMES, "cf+geo", "cf+cult-state", "puresvd"]
# Each on top of its defaults: few neighbours, so that cuts and ties matter, and a quick ranker.
SPECS = {
    name: f"{name}:neighbours=9"
    for name in NAMES
    if "neighbours" in dict(models.parse(name).settings)
}
SPECS = {name: SPECS.get(name, name) for name in NAMES} | {"auto": "auto:lessons=120"}
LISTENING = community(users=60)
USERS = [f"listener-{number:03}" for number in (1, 2, 17, 60)]  # 17 has no place, 60 no plays
LEVELS = ("artist", "song")


def fill(graph, levels, names=NAMES):
    graph.add(LISTENING)
    graph.hide(USERS[1], graph.recommend(USERS[1], model="popular")[0].id)
    for level in levels:
        graph.build(*map(SPECS.get, names), level=level)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with graphrec.open(tmp_path_factory.mktemp("models") / "graph") as graph:
        fill(graph, LEVELS)
        yield graph


@pytest.fixture(scope="module")
def stored(served):
    return served.listening()


def variants(name):
    """Specs that share the stored build, each with a query."""
    model = models.parse(SPECS[name])
    beta = 0.4 * model.takes_beta
    yield model, {"n": 15}
    yield model.with_settings(per_artist=1), {"n": 12, "beta": beta, "discover": 0.5}
    yield model, {"n": 300, "beta": beta, "fallback": False}
    if "score" in dict(model.settings):
        yield model.with_settings(score="grow", friends="paper"), {"n": 7, "beta": beta}


def assert_same(found, expected):
    """`expected` holds dicts of a recommendation's fields."""
    assert ids(found) == [row["id"] for row in expected]
    for item, row in zip(map(asdict, found), expected, strict=True):
        assert item["score"] == pytest.approx(row["score"])
        assert item["fallback"] == row["fallback"]
        if "because" in row:
            assert (item["name"], item["artist"]) == (row["name"], row["artist"])
            shares = (
                {(r["kind"], r["id"], r["name"]): r["contribution"] for r in side["because"]}
                for side in (item, row)
            )
            assert next(shares) == pytest.approx(next(shares), rel=1e-4)


def assert_batch_equals_single_lists(graph, model, level, asked):
    frame = graph.recommend_all(model=model, level=level, **asked)
    for user in USERS:
        found = graph.recommend(user, model=model, level=level, **asked)
        assert_same(found, frame.filter(user=user).to_dicts())


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", NAMES)
def test_evaluation_gets_the_lists_that_are_served(served, stored, name, level):
    """It scores on matrices or the memory view, from a fit that may skip what it does not need."""
    data = Dataset(stored, level)
    data = replace(data, test_users=type(data.users)(USERS))
    fitted, rows = fit_model(models.parse(SPECS[name]), data), data.users.rows(USERS)
    assert name != "auto" or "network.names" in fitted.arrays
    for model, asked in variants(name):
        (lists,) = rank_lists(model, data, fitted, rows, [asked["n"]], Query(**asked))
        for user, *columns in zip(USERS, *lists, strict=True):
            expected = [
                {"id": data.items.ids[item], "score": score, "fallback": fallback}
                for item, score, fallback in zip(*columns, strict=True)
                if item >= 0
            ]
            assert_same(served.recommend(user, model=model, level=level, **asked), expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_gets_the_lists_and_reasons_that_are_served(served, name):
    for level, (model, asked) in zip(LEVELS, variants(name), strict=False):
        assert_batch_equals_single_lists(served, model, level, asked)


@pytest.mark.parametrize("name", ["als", "friends", "puresvd", "auto"])
def test_a_filter_applies_while_candidates_are_collected(served, name):
    tag = LISTENING.taggings["tag"][0]
    asked = {"tag": tag, "n": 2, "fallback": False}
    found = served.recommend(USERS[0], model=SPECS[name], **asked)
    assert len(found) == 2 and set(ids(found)) <= set(LISTENING.taggings.filter(tag=tag)["artist"])
    assert_batch_equals_single_lists(served, SPECS[name], "artist", asked)


def test_a_filtered_batch_can_be_sent_to_a_worker(served, monkeypatch):
    def run_as_a_worker(function, shared, blocks, _):
        return (function(pickle.loads(pickle.dumps(shared)), block) for block in blocks)

    monkeypatch.setattr(batches, "choose_batch_size", lambda _: 30)
    asked = {"tag": LISTENING.taggings["tag"][0], "n": 40}
    expected = served.recommend_all(**asked)
    monkeypatch.setattr(batches, "run_blocks", run_as_a_worker)
    assert served.recommend_all(**asked).equals(expected)


@pytest.mark.parametrize("level", LEVELS)
def test_a_first_list_is_as_those_from_the_item_index(served, level, monkeypatch):
    def make_lists():
        options = {"level": level, "n": 12, "unlike": [LISTENING.artists["name"][0]]}
        names = ("auto", "user", "item", "popular")
        return [served.recommend(u, model=SPECS[name], **options) for name in names for u in USERS]

    indexed = make_lists()
    monkeypatch.setattr(ItemIndex, "find", lambda *_: None)
    for found, expected in zip(make_lists(), indexed, strict=True):
        assert_same(found, list(map(asdict, expected)))


@pytest.mark.parametrize("level", LEVELS)
def test_a_moved_slider_asks_the_store_nothing_outside_the_model(served, level, monkeypatch):
    for _ in range(2):
        served.recommend(USERS[1], model="popular", level=level)
    monkeypatch.setattr("ladybug.Connection.execute", None)
    assert len(served.recommend(USERS[1], model="popular", level=level, discover=0.5)) == 10


def test_a_batch_from_an_old_build_gets_them_too(served, tmp_path):
    rows = [(USERS[0], "artist-100"), (USERS[0], "new"), (USERS[3], "new"), (USERS[3], "newer")]
    with graphrec.open(shutil.copy(served.store.name, tmp_path / "graph")) as graph:
        graph.load(write_table(tmp_path / "more.csv", "user,artist_id", rows))
        for name in ("auto", "user", "cf+geo", "item", "als", "puresvd"):
            assert_batch_equals_single_lists(graph, SPECS[name], "artist", {"n": 8})


def test_neo4j_gives_the_same_lists(neo4j_db, tmp_path):
    # Of the models that one class makes from the same signals, one shows all that a store does.
    kinds = {
        (type(model), frozenset(model.reads)): model.name
        for model in map(models.parse, NAMES[::-1])
    }
    with graphrec.open(neo4j_db) as graph, graphrec.open(tmp_path / "graph") as embedded:
        for each in (graph, embedded):
            fill(each, ["artist"], kinds.values())
        for name in kinds.values():
            *_, (model, asked) = variants(name)
            for user in USERS[:2]:
                expected = embedded.recommend(user, model=model, **asked)
                assert_same(graph.recommend(user, model=model, **asked), [*map(asdict, expected)])
        for name in ("auto", "user", "tags"):
            assert_batch_equals_single_lists(graph, SPECS[name], "artist", {"n": 8})


@pytest.mark.parametrize("name", NAMES)
def test_a_list_is_new_ordered_and_explained(served, stored, name):
    hidden = stored.hides["artist"][0]
    for user in (*USERS[:2], "listener-003"):
        known = set(LISTENING.artist_plays.filter(user=user)["artist"])
        found = served.recommend(user, model=SPECS[name], n=30, fallback=False)
        assert found and len(set(ids(found)) - known) == len(found)
        assert user != USERS[1] or hidden not in ids(found)
        assert (np.diff([item.score for item in found]) < 1e-9).all()
        for item in found:
            assert sum(reason.contribution for reason in item.because) == pytest.approx(item.score)
            assert all(reason.name for reason in item.because)
            assert {reason.id for reason in item.because if reason.kind == "artist"} <= known


@pytest.mark.parametrize("name", NAMES)
def test_a_newcomer_gets_a_full_list_without_what_they_named(served, name):
    found = ids(served.recommend(like=["artist-001"], model=SPECS[name]))
    assert len(found) == 10 and "artist-001" not in found


@pytest.mark.parametrize("name", NAMES)
def test_what_a_model_does_not_declare_changes_no_list(name):
    model, tables = models.parse(SPECS[name]), {}
    for signal, table in (("friends", "friendships"), ("tags", "taggings")):
        if signal not in model.reads:
            tables[table] = getattr(LISTENING, table).clear()
    if not (model.reads_places or "time" in model.reads):
        tables["listens"] = LISTENING.listens.clear()
    lists = []
    for data in (Dataset(each, "artist") for each in (LISTENING, LISTENING.replace(**tables))):
        fitted = fit_model(model, data)
        lists += rank_lists(model, data, fitted, np.arange(5), [10], Query())
    np.testing.assert_array_equal(lists[0].items, lists[1].items)


@pytest.mark.parametrize("name", models.MODEL_NAMES)
def test_its_settings_survive_a_spec_a_pickle_and_a_search(name):
    model = models.parse(SPECS[name])
    assert models.parse(model.spec).settings == model.settings
    assert pickle.loads(pickle.dumps(model)).spec == model.spec
    for key, values in model.search_space().items():
        assert [getattr(model.with_settings(**{key: v}).settings, key) for v in values] == [*values]
