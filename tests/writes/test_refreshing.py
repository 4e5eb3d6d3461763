"""A refresh: new listens in a build, with its ranker and edges kept."""

import shutil
import subprocess
import sys
from operator import attrgetter

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import graphrec
from graphrec.community import schedule
from graphrec.community.tasks.building import refresh_build
from graphrec.data.tables import Id
from graphrec.demo import YEAR, YEAR_START, community
from graphrec.errors import StoreError
from graphrec.models.auto.model import Auto
from graphrec.store import schema
from graphrec.store.blobs import read_arrays
from tests.models.test_every_model import assert_same
from tests.samples import ids, write_table
from tests.traces import traces

LISTENING = community(users=60)
USER, FANS = "listener-001", ["listener-002", "listener-003", "listener-004", "latecomer"]
NOW = YEAR_START + YEAR


def fill(graph):
    graph.add(LISTENING)
    graph.build("auto:lessons=120", level="artist")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with graphrec.open(tmp_path_factory.mktemp("refresh") / "graph") as graph:
        fill(graph)
        return graph.store.name


@pytest.fixture
def built(path, tmp_path):
    with graphrec.open(shutil.copy(path, tmp_path / "graph")) as graph:
        yield graph


def find_build(graph):
    return graph.live.read(attrgetter("state")).models["artist/auto"]


def read_build(graph):
    built = find_build(graph)
    return built, graph.live.read(lambda session: read_arrays(session, built))


def add_news(graph, folder):
    """A new artist with four fans, of whom one is new too, and has a friend."""
    known = LISTENING.artist_plays.filter(user=USER)["artist"].head(8)
    rows = [(fan, "debut", NOW + 600 * at) for at, fan in enumerate(FANS)]
    rows += [("latecomer", artist, NOW - 600 * at) for at, artist in enumerate(known, 1)]
    graph.load(write_table(folder / "news.csv", "user,artist_id,time", rows))
    graph.friend("latecomer", "listener-030")


def test_it_takes_in_what_is_new_and_keeps_the_ranker_and_the_edges(graph, tmp_path):
    fill(graph)
    old, before = read_build(graph)
    add_news(graph, tmp_path)
    assert graph.similar("artist", "id:debut")[0].fallback
    graph.build(refresh=True, level="artist")
    new, after = read_build(graph)
    assert new.builds == old.builds and new.token != old.token
    for name in "network.names", "network.0":
        np.testing.assert_array_equal(before[name], after[name])
    assert len(after["circles.columns"]) == len(before["circles.columns"]) + 2
    assert graph.similar("user", USER, level="artist")[0].id == "latecomer"
    assert not graph.similar("artist", "id:debut")[0].fallback

    found = graph.recommend(USER, n=200, level="artist")
    reasons = {(why.kind, why.id) for why in found[ids(found).index("debut")].because}
    assert {("neighbour", "latecomer"), ("rising", "")} <= reasons
    assert "artist" in dict(reasons)
    frame = graph.recommend_all(level="artist")
    for user in USER, "latecomer":
        assert_same(graph.recommend(user, level="artist"), frame.filter(user=user).to_dicts())
    assert graph.check().whole

    graph.build(refresh=True, level="artist")
    assert find_build(graph) == new


def test_edges_are_the_same_with_their_ends_as_codes(built, tmp_path):
    def compare(session):
        for table in schema.EDGES:
            coded = session.coded_edges(table).cast({Id: pl.String})
            assert_frame_equal(coded, session.edges(table), check_row_order=False)

    add_news(built, tmp_path)
    built.store.read(compare)


def test_a_failure_leaves_the_build_in_service_and_no_files(built, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("no room")

    add_news(built, tmp_path)
    old, files = find_build(built), set(tmp_path.iterdir())
    monkeypatch.setattr("graphrec.store.ladybug.writer.copy_live", fail)
    with pytest.raises(StoreError, match="is unchanged: no room"):
        built.build(refresh=True, level="artist")
    assert find_build(built) == old and set(tmp_path.iterdir()) == files


def test_it_imports_nothing_that_only_loads_and_fits_need(built, tmp_path):
    add_news(built, tmp_path)
    code = (
        "import sys, graphrec; graphrec.open(sys.argv[1]).build(refresh=True, level='artist');"
        "print(*{'numba', 'pandas', 'graphrec.ingest.readers'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code, built.store.name]).strip()
    assert find_build(built).refreshed


def test_it_is_a_full_build_once_a_tenth_is_new_since_the_fit(built, tmp_path):
    old, count = find_build(built), int(0.07 * LISTENING.artist_plays.height)
    for user, is_kept in ("one", True), ("another", False):
        rows = [(user, f"artist-{number:03}") for number in range(1, count)]
        built.load(write_table(tmp_path / f"{user}.csv", "user,artist_id", rows))
        built.build(refresh=True, level="artist")
        assert (find_build(built).builds == old.builds) == is_kept
        assert find_build(built).token != old.token


def test_it_is_a_full_build_of_one_that_is_outdated(built, tmp_path, monkeypatch):
    add_news(built, tmp_path)
    old = find_build(built)
    monkeypatch.setattr(Auto, "_version", "a later one")
    built.build(refresh=True, level="artist")
    assert find_build(built).builds != old.builds


def test_somebody_who_came_with_it_is_forgotten_without_a_trace(built, tmp_path):
    add_news(built, tmp_path)
    built.build(refresh=True, level="artist")
    assert b"latecomer" in read_build(built)[1]["users"].tobytes()
    built.forget("latecomer")
    assert b"latecomer" not in read_build(built)[1]["users"].tobytes()
    assert "latecomer" not in traces(built, tmp_path)


def test_a_server_refreshes_between_its_builds(built, tmp_path):
    def list_refreshes():
        tasks = schedule.Building(built.store).list_due()
        return [task[1] for task in tasks if task[0].endswith(":refresh_build")]

    built.invite(USER)
    old = find_build(built)
    assert not list_refreshes()
    add_news(built, tmp_path)
    assert list_refreshes() == [("auto", "artist")]
    refresh_build(built.store, "auto", "artist")
    assert not list_refreshes() and find_build(built).builds == old.builds


def test_more_listens_in_ones_own_country_do_not_call_for_a_full_build(tmp_path):
    rows = [(f"u{user}", f"a{(user + at) % 40}", "DE") for user in range(20) for at in range(15)]
    more = [(f"u{user}", "new", "DE") for user in range(10)]
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(write_table(tmp_path / "first.csv", "user,artist,country", rows))
        graph.build("auto:lessons=0")
        builds = find_build(graph).builds
        graph.load(write_table(tmp_path / "more.csv", "user,artist,country", more))
        graph.build(refresh=True)
        assert find_build(graph).builds == builds and find_build(graph).refreshed


def test_a_listen_from_a_wrong_clock_changes_no_saved_query(built, tmp_path):
    before = [built.saved_cypher(name) for name in ("rising", "lately")]
    built.load(write_table(tmp_path / "x.csv", "user,artist,time", [("odd", "Odd", "2099-01-01")]))
    assert all(before) and [built.saved_cypher(name) for name in ("rising", "lately")] == before
