"""A server's lists after a write that drops items, and where no model is built."""

from dataclasses import replace

import polars as pl
import pytest

from graphrec.community.public import PublicGraph
from graphrec.runtime.progress import collect_notices
from graphrec.store.change import Change
from tests.samples import crowd, embedded_only, ids, listener, write_table

SPECS = ("auto:lessons=0", "user", "item", "ease", "rp3beta", "als", "tags", "friends")


@pytest.fixture
def server(db):
    with PublicGraph(db) as public:
        yield public


def listed(server, user, model=None, level=None, n=10):
    return server.list_for(user, model=model, level=level, n=n)


def tokens(graph):
    return {key: built.token for key, built in graph.store.state().models.items()}


@embedded_only
def test_every_model_gives_personal_lists_after_a_merge(graph, server, tmp_path):
    songs = [("fan", "Band 0", f"Song 0.{n}") for n in range(3)]
    graph.load(
        crowd(tmp_path / "crowd"),
        write_table(tmp_path / "fan.csv", "user,artist,song", songs),
        write_table(tmp_path / "t.csv", "artist,tag", [(f"Band {n}", n % 3) for n in range(30)]),
    )
    graph.friend("fan", listener(1))
    for level in ("artist", "song"):
        graph.build(*SPECS, level=level)
        listed(server, "fan", level=level)

    graph.merge_artists("Band 5", "Band 0")
    after = graph.listening()
    for level in ("artist", "song"):
        plays = after.plays(level)
        for spec in SPECS:
            for user in ("fan", listener(2)):
                found = listed(server, user, spec.partition(":")[0], level, n=30)
                assert not found[0].fallback, (spec, level, user)
                assert all(why.kind != "popular" for why in found[0].because)
                assert set(ids(found)) <= set(plays["item"])
                assert not set(ids(found)) & set(plays.filter(pl.col("user") == user)["item"])


def test_a_run_of_small_merges_fits_nothing_until_a_list_is_asked_for(graph, server, tmp_path):
    rows = [(f"u{u}", f"Band {(u + k) % 20}", "DE") for u in range(20) for k in range(8)]
    rows += [("u0", "Bnad 10", "DE"), ("u1", "Bnad 11", "DE"), ("fan", "Bnad 10", "DE")]
    graph.load(write_table(tmp_path / "l.csv", "user,artist,country", rows))
    names = ("auto", "user", "item", "als")
    graph.build("auto:lessons=0", *names[1:])
    built = tokens(graph)
    assert "name:bnad 10" in ids(listed(server, "u2", "auto", n=20))

    graph.merge_artists("Band 10", "Bnad 10")
    graph.merge_artists("Band 11", "Bnad 11")
    assert tokens(graph) == built
    for name in names:
        for user, heard in (("fan", "Band 10"), ("u0", "Band 10"), ("u1", "Band 11")):
            found = listed(server, user, name, n=20)
            assert not found[0].fallback
            assert not {item.name for item in found} & {heard, "Bnad 10", "Bnad 11"}
        whole = [item for item in listed(server, "u2", name, n=20) if not item.fallback]
        for n in range(1, len(whole) + 1):
            assert listed(server, "u2", name, n=n)[-1].score == pytest.approx(whole[n - 1].score)

    graph.recommend("fan", model="item")
    assert {key for key, token in tokens(graph).items() if token != built[key]} == {"artist/item"}


def test_an_item_whose_only_edge_is_dropped_leads_to_the_kept_artist(graph, server, tmp_path):
    rows = [("me", "Low"), ("a", "Low"), ("a", "Ari")]
    rows += [(user, artist) for user in "bc" for artist in ("Air", *"VWXYZ")]
    graph.load(write_table(tmp_path / "l.csv", "user,artist", rows))
    graph.build("item")
    graph.merge_artists("Air", "Ari")
    assert [(item.name, item.fallback) for item in listed(server, "me", n=1)] == [("Air", False)]


@embedded_only
def test_popular_items_that_nobody_asked_for_are_a_fallback(graph, server, tmp_path):
    rows = [("me", "Low", "a"), ("you", "Low", "a"), ("you", "Air", "b"), ("pal", "Can", "c")]
    graph.load(write_table(tmp_path / "l.csv", "user,artist,song", rows))

    def flags(**asked):
        return {item.fallback for item in listed(server, "me", n=1, **asked)}

    with collect_notices() as notices:
        assert flags() == {True}
    assert "graphrec build --level artist" in notices[0]
    assert flags(model="popular") == {False}

    graph.friend("me", "pal")
    graph.build("friends")
    assert (flags(), flags(level="song")) == ({False}, {True})
    graph.forget("pal")  # and with the only friendship, the model
    assert flags() == {True}

    graph.build("item")
    with graph.store.writing() as writer:  # as a merge left a graph of format 1
        state = writer.session.state
        emptied = replace(state.models["artist/item"], item_edges={}, outdated=True)
        writer.commit(Change("merge-artists", replace(state, models={"artist/item": emptied})))
    assert flags() == {True}
    graph.build("item")
    assert flags() == {False}


@embedded_only
def test_names_fold_into_the_ids_of_a_later_crowd(graph, server, tmp_path):
    own = [("me", "Air"), ("me", "Low"), ("you", "Air"), ("you", "Can")]
    graph.load(write_table(tmp_path / "own.csv", "user,artist", own))
    graph.build("auto:lessons=0", "user", "item", "als")
    rows = [("a", 1, "Air"), ("a", 2, "Can"), ("b", 1, "Air"), ("b", 3, "Low")]
    graph.load(write_table(tmp_path / "crowd.csv", "user,artist_id,artist", rows))
    names = ("auto", "user", "item", "als")
    lists = {name: listed(server, "me", name) for name in names}
    assert [(item.id, item.fallback) for item in lists["item"]] == [("2", False)]
    graph.build()
    for name in names:
        assert listed(server, "me", name) == lists[name]
