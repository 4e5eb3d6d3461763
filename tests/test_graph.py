"""The library's face: frames in and out, and what a wrong argument gets."""

import inspect
import pkgutil
from importlib import import_module

import numpy as np
import pandas as pd
import polars as pl
import pytest

import graphrec
from graphrec import GraphrecError
from graphrec.demo import community
from graphrec.models import parse
from graphrec.saving import save_list
from tests.samples import crowd, ids, listener

ME = listener(1)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("face")
    with graphrec.open(folder / "graph") as graph:
        graph.load(crowd(folder / "crowd", users=12))
        yield graph


def test_frames_give_the_graph_of_their_files(loaded, graph, tmp_path):
    folder = crowd(tmp_path, users=12)
    graph.load([pd.read_csv(folder / "listens.csv"), pl.read_csv(folder / "friends.csv")])
    found, expected = graph.listening(), loaded.listening()
    assert found.equals(expected.replace(count_files=found.count_files))  # it records names
    assert graph.load(folder, counts="add").stored == 0


def test_ids_that_pandas_saved_as_floats_are_whole(tmp_path):
    plays = pd.DataFrame({"user": [1, 2, None], "artist_id": [51, 520, 7], "artist": "2.0"})
    plays.astype({"artist_id": float}).to_csv(tmp_path / "floats.csv")
    (tmp_path / "versions.csv").write_text("user,artist_id\n2.0,51\n2.5,51\n")
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(tmp_path / "floats.csv")
        assert graph.load(plays).stored == 0
        assert graph.loved(plays["user"][0]) == []
        assert sorted(graph.listening().artists.select("id", "name").rows()) == [
            ("51", "2.0"),
            ("520", "2.0"),
        ]
        graph.load(tmp_path / "versions.csv")
        assert set(graph.listening().users["id"]) == {"1", "2", "2.0", "2.5"}


def test_numpy_numbers_count_as_numbers(loaded):
    asked = {"model": "user", "n": np.int64(3), "beta": np.float32(0.5)}
    assert loaded.recommend(ME, **asked) == loaded.recommend(ME, model="user", n=3, beta=0.5)
    assert loaded.cypher("RETURN $n AS n", n=np.int64(3)) == [{"n": 3}]


def test_a_list_is_a_list_a_frame_and_a_table(loaded):
    found = loaded.recommend(ME, model="user", n=3)
    assert found == list(found)
    frame = found.to_frame()
    assert frame["id"].to_list() == ids(found)
    everyone = loaded.recommend_all(model="user", n=3)
    assert everyone.filter(user=ME)["id"].to_list() == ids(found)
    reasons = everyone.to_pandas().query("user == @ME").iloc[0]["because"]
    assert [reason["id"] for reason in reasons] == [reason.id for reason in found[0].because]
    assert found[0].explanation() in found._repr_html_()
    assert "<b>" not in loaded.cypher("RETURN '<b>' AS `<b>`")._repr_html_()


@pytest.mark.parametrize(
    ("method", "arguments", "keywords", "words"),
    [
        ("load", [None], {}, "None"),
        ("load", [{"user": ["ann"]}], {}, "dict"),
        ("load", ["x.csv"], {"prefix": []}, "prefix"),
        ("load", ["x.csv"], {"counts": ["add"]}, "add or replace"),
        ("add", [pl.DataFrame()], {}, "use `load`"),
        ("build", [["user"]], {}, "not list"),
        ("build", ["user"], {"scheduler": 3}, "tcp://"),
        ("recommend", [ME], {"fallback": "no"}, "fallback"),
        ("recommend", [[[ME]]], {}, "user must be text"),
        ("recommend", [ME], {"n": "5"}, "length"),
        ("recommend", [ME], {"n": 2.5}, "length"),
        ("recommend", [ME], {"beta": "0.2"}, "beta"),
        ("recommend", [ME], {"discover": None}, "discover"),
        ("recommend", [ME], {"level": ["song"]}, "level"),
        ("recommend", [ME], {"model": None}, "NoneType"),
        ("recommend", [], {"like": [["Air"]]}, "like"),
        ("recommend", [], {"near": "52,13"}, "latitude"),
        ("recommend_all", [3], {}, "out must be a path"),
        ("similar", ["album", "x"], {}, "user, artist or song"),
        ("search", ["artist", None], {}, "text"),
        ("cypher", [None], {}, "query"),
        ("friend", [ME, None], {}, "user"),
        ("forget", [None], {}, "user"),
        ("forget", ["caf\udce9"], {}, "user is not valid UTF-8"),
        ("load", ["x.csv"], {"user": "caf\udce9"}, "user is not valid UTF-8"),
        ("cypher", ["RETURN $name"], {"name": "caf\udce9"}, "name is not valid UTF-8"),
        ("export", [None], {}, "path"),
        ("export", ["backup"], {"force": "no"}, "force must be True or False"),
        ("recommend_all", ["mine.csv"], {"force": "False"}, "force must be True or False"),
        ("matches", [ME], {"apply": "no"}, "apply must be True or False"),
        ("playlist", [ME], {"public": "no"}, "public must be True or False"),
        ("playlist_all", [], {"push": "no"}, "push must be True or False"),
        ("recommend", [ME], {"k": 3}, "unexpected keyword argument 'k'"),
        ("playlist", [ME], {"k": 3}, "unexpected keyword argument 'k'"),
        ("friend", [ME], {}, "missing a required argument: 'other'"),
        ("recommend", [ME], {"level": np.array([1, 2])}, "level"),
        ("people", [ME], {"level": np.array([1, 2])}, "level"),
    ],
)
def test_a_wrong_argument_is_named(loaded, method, arguments, keywords, words):
    with pytest.raises(GraphrecError, match=words):
        getattr(loaded, method)(*arguments, **keywords)


def test_the_functions_beside_the_graph_name_theirs_too(tmp_path):
    with pytest.raises(GraphrecError, match="path"):
        graphrec.open(3)
    with pytest.raises(GraphrecError, match="what `recommend` gives"):
        save_list(pl.DataFrame(), tmp_path / "list.csv")
    with pytest.raises(GraphrecError, match="force must be True or False"):
        save_list([], tmp_path / "list.csv", force="no")
    with pytest.raises(GraphrecError, match="seed"):
        community(seed=-1)
    with pytest.raises(GraphrecError, match="spec"):
        parse(3)


def test_every_public_definition_has_a_docstring_of_its_own_or_inherited():
    bare = []
    for found in pkgutil.walk_packages(graphrec.__path__, "graphrec."):
        if found.name.endswith("__main__"):
            continue
        for name, value in vars(import_module(found.name)).items():
            if name.startswith("_") or getattr(value, "__module__", None) != found.name:
                continue
            members = (
                [
                    getattr(value, key)
                    for key in vars(value)
                    if key[0] != "_" and inspect.isfunction(vars(value)[key])
                ]
                if inspect.isclass(value)
                else []
            )
            bare += (
                f"{found.name}.{each.__qualname__}"
                for each in (value, *members)
                if (inspect.isfunction(each) or inspect.isclass(each)) and not inspect.getdoc(each)
            )
    assert not bare


def test_empty_results_keep_their_columns(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        (tmp_path / "l.csv").write_text("user,artist\nann,Air\n")
        graph.load(tmp_path / "l.csv")
        lists = graph.recommend("ann", model="popular"), graph.similar("user", "ann")
        for found in (*lists, graph.people("ann"), graph.search("song", "zzz"), graph.regions()):
            assert (found, "name" in found.to_frame()) == ([], True)
