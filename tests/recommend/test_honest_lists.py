"""What a list never offers, and what it says when it has nothing to go on."""

import json

import polars as pl
import pytest

import graphrec
from graphrec import models
from graphrec.community.public import PublicGraph
from graphrec.data.dataset import Dataset
from graphrec.models import Query
from graphrec.models.fitting import fit_model
from graphrec.models.memory_view import MemoryView
from graphrec.models.view import KnownNames
from graphrec.recommend.batches import recommend_each
from graphrec.recommend.novelty import Familiar
from graphrec.recommend.steering import Steering
from graphrec.runtime.progress import collect_notices
from tests.samples import from_files, write_table

TWINS = {"BIGBANG": "Big Bang", "Kites": "The Kites", "Ash & Elm": "Ash and Elm", "Bjorn": "Björn"}
BARRED = [*TWINS.values(), "Various Artists", "Loud Fog"]
WELCOME = ["???", "Once", "빅뱅", "Yew"]
COLLABORATIVE = ["auto:lessons=0", "user", "item", "als", "ease", "rp3beta"]


def names(found):
    return [item.name for item in found]


def write_crowd(folder):
    """Everyone plays Moss. Whom `me` must not be offered have more listeners than the rest."""
    heard = [(user, name) for user in "abc" for name in ("Moss", *BARRED)]
    heard += [(user, name) for user in "ab" for name in WELCOME] + [("c", "Lone")]
    rows = [(user, f"id-{name}", name, "Don't Go", "DE") for user, name in heard]
    rows += [(user, "id-Big Bang", "Big Bang", "Other", "DE") for user in "ab"]
    return write_table(folder / "crowd.csv", "user,artist_id,artist,song,country", rows)


def write_export(folder):
    plays = [("Moss", "Don't Go", 99_000), ("!!!", "A", 99_000), ("소녀시대", "A", 99_000)]
    plays += [(name, "Dont go", 99_000) for name in TWINS]
    plays += [(name, "B", 2000) for name in ("LOUDFOG", "Big Bang") * 3] + [("Once", "B", 2000)]
    records = [
        {"endTime": f"2025-04-12 {n:02}:00", "artistName": name, "trackName": song, "msPlayed": ms}
        for n, (name, song, ms) in enumerate(plays)
    ]
    (folder / "history.json").write_text(json.dumps(records))
    return folder / "history.json"


def test_no_list_offers_a_twin_a_skipped_artist_or_a_placeholder(graph, tmp_path):
    graph.load(write_crowd(tmp_path))
    graph.load(write_export(tmp_path), user="me")
    assert "Various Artists" in graph.listening().artists["name"]
    for model, level in (("user", "artist"), ("popular", "artist"), ("user", "song")):
        expected = {*WELCOME, "Big Bang"} if level == "song" else set(WELCOME)
        asked = {"model": model, "level": level, "n": len(expected)}
        found = graph.recommend("me", **asked)
        assert {item.artist or item.name for item in found} == expected
        assert not any(item.fallback for item in found)
        assert level == "artist" or ("Big Bang", "Other") in [(i.artist, i.name) for i in found]
        batch = graph.recommend_all(**asked).filter(user="me")
        assert batch["id"].to_list() == [item.id for item in found]

    graph.hide("me", "Yew")
    assert set(names(graph.recommend("me", model="user", n=50))) == {*WELCOME[:3], "Lone"}
    assert "Big Bang" not in names(graph.recommend(like=["BIGBANG", "Moss"], model="user", n=50))
    for found in (graph.similar("artist", "Moss", n=9), graph.typical("DE", n=9)):
        assert len(found) == 9 and "Various Artists" not in names(found)

    with collect_notices() as notices:
        found = graph.similar("artist", "BIGBANG", n=7) + graph.similar("artist", "Lone", n=7)
    assert [(item.score, item.fallback) for item in found] == [(0, True)] * 14
    assert names(found)[0] == "Moss" and "Big Bang" not in names(found)[:7]
    assert sum("nothing to go on" in text for text in notices) == 2


def test_another_edition_of_a_known_song_is_not_new():
    familiar = Familiar(KnownNames(songs=[("Ada", ["Tide", "Oak (Remastered 2009)"])]))
    titles = ["Tide - 2011 Remaster", "Tide (Single Version)", "Oak", "Tide (Live)"]
    assert [title for title in titles if familiar.admits_song("Ada", title)] == ["Tide (Live)"]


def test_a_like_with_one_listener_is_nothing_to_go_on(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_crowd(tmp_path))
        graph.build("auto:lessons=0", "item")
    with PublicGraph(tmp_path / "graph") as graph:
        for model in ("auto:lessons=0", "item"):
            with collect_notices() as notices:
                found = graph.list_for(None, like=["Lone"], model=model, level=None, n=7)
            assert [(item.score, item.fallback) for item in found] == [(0, True)] * 7
            assert "Various Artists" not in names(found)
            assert "nothing to go on" in notices[1] and "'Lone'" in notices[0]
            both = graph.recommend(like=["Lone", "Yew"], model=model, n=5)
            assert both == graph.recommend(like=["Yew"], model=model, n=5) and not both[0].fallback


def recommend_in_memory(spec, rows, **place):
    frame = pl.DataFrame([{"user": u, "artist_id": a, "artist": a, **place} for u, a in rows])
    model, data = models.parse(spec), Dataset(from_files([frame]), "artist")
    view = MemoryView(data, fit_model(model, data), model.visibility)
    return dict(recommend_each(model, view, Steering(), Query()))


@pytest.mark.parametrize("spec", COLLABORATIVE)
def test_unrelated_people_are_no_matches(spec):
    rows = [(user, f"{user} {n}") for user in ("ann", "bob") for n in range(3)]
    rows += [("ann", "[unknown]"), ("bob", "[unknown]")]
    found = recommend_in_memory(spec, rows, country="DE")["ann"]
    assert [(item.name, item.fallback) for item in found] == [(f"bob {n}", True) for n in range(3)]


@pytest.mark.parametrize("spec", COLLABORATIVE)
def test_only_what_a_chain_of_listeners_reaches_is_a_match(spec):
    groups = {"a": ("x", 0), "b": ("x", 1), "c": ("y", 0), "d": ("y", 1)}
    rows = [(u, f"{kind} {n + at}") for u, (kind, at) in groups.items() for n in range(4)]
    rows = [row for row in rows if row[0] != "d" or not spec.startswith("auto")]
    found = recommend_in_memory(spec, rows, country="DE")["a"]
    assert len(found) > 4
    assert [item.name for item in found if not item.fallback] == ["x 4"]
