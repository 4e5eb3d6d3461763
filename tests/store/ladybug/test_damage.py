"""A damaged graph is refused, and never copied forward. benchmarks/damage.py is the long form."""

import gzip
import json
import os
import shutil
import struct
from contextlib import closing

import ladybug
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrec
from benchmarks.damage import FORMAT_1, HARMS, harm_page
from graphrec.errors import StoreError
from graphrec.store.ladybug.inspection import find_problems
from graphrec.store.ladybug.live_file import LiveFile
from graphrec.store.ladybug.seal import PAGE
from graphrec.store.ladybug.worker import Worker, WorkerLost
from tests.samples import crowd, listener, run, write_table

OLD = gzip.decompress(FORMAT_1.read_bytes())


@pytest.fixture(autouse=True)
def _nothing_inspected_yet(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    with graphrec.open(folder / "whole") as graph:
        graph.load(crowd(folder / "crowd"))
    return folder / "whole"


def refused():
    return pytest.raises(StoreError, match=r"is damaged.*backup")


@given(harm=st.sampled_from(HARMS), share=st.floats(0, 1, exclude_max=True))
def test_any_harm_to_any_page_is_refused(whole, harm, share):
    data, path = whole.read_bytes(), whole.with_name("harmed")
    if (damaged := harm_page(data, harm, int(share * len(data)) // PAGE)) != data:
        path.write_bytes(damaged)
        with graphrec.open(path) as graph, refused():
            graph.stats()


def test_a_graph_that_another_program_opened_is_inspected_and_sealed_again(whole, tmp_path):
    path = shutil.copy(whole, tmp_path / "graph")
    with ladybug.Database(path, max_db_size=1 << 30) as db, ladybug.Connection(db) as connection:
        connection.execute("MATCH (a:Artist) RETURN count(a)")
    with graphrec.open(path) as graph, graphrec.open(whole) as original:
        assert graph.listening().equals(original.listening())
        assert len(list(tmp_path.glob("cache/graphrec/inspected/*"))) == 1
        graph.hide("hermit", "Band 1")
    header = path.read_bytes()[:PAGE]
    assert header[49:].strip(b"\0").startswith(b"graphrec seal")
    assert not any(header[156:])  # where Ladybug leaves stale memory


@pytest.mark.parametrize("job", ["export", "export_graphml", "hide", "forget", "check"])
def test_decay_under_an_open_graph_is_not_copied_forward(whole, tmp_path, monkeypatch, job):
    path = tmp_path / "store" / "graph"
    path.parent.mkdir()
    shutil.copy(whole, path)
    monkeypatch.setattr(LiveFile, "identity", lambda _: (1,))  # decay moves no timestamp
    arguments = {"hide": ("hermit", "Band 1"), "forget": ("hermit",)}.get(job, [tmp_path / "out"])
    with graphrec.open(path) as graph:
        graph.stats()
        with path.open("r+b") as file:
            file.write(damaged := harm_page(whole.read_bytes(), "flipped", 3))
        if job == "check":
            assert not graph.check().whole
        else:
            for attempt in (lambda: getattr(graph, job)(*arguments), graph.stats):
                with refused():
                    attempt()
    assert path.read_bytes() == damaged
    assert not (tmp_path / "out").exists()


def test_an_open_graph_notices_damage_and_the_way_back(whole, tmp_path):
    path = shutil.copy(whole, tmp_path / "graph")
    with graphrec.open(path) as graph:
        before = graph.stats()
        os.truncate(path, 5 * PAGE)
        with refused():
            graph.stats()
        shutil.copy(whole, path)
        assert graph.stats() == before


def test_an_emptied_graph_is_not_a_new_one(tmp_path):
    path, rows = tmp_path / "graph", write_table(tmp_path / "l.csv", "user,artist", [("a", "B")])
    path.touch()
    with graphrec.open(path) as graph:
        graph.load(rows)
        os.truncate(path, 0)
        with refused():
            graph.load(rows)
        path.unlink()
        assert graph.load(rows).stored == 1


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("LISTENED_TO", "fwd_plays"),
        ("Artist", "name_index"),
        ("User", "_PK"),
        ("User", "country_null"),
        ("GraphRecLedger", "data_data"),
    ],
)
def test_a_zeroed_page_in_a_graph_of_the_first_release_is_refused(tmp_path, table, column):
    path = tmp_path / "old"
    path.write_bytes(OLD)
    listed = find_extents(path, table, column)
    path.write_bytes(damaged := harm_page(OLD, "zeroed", listed[len(listed) // 2][0]))
    with graphrec.open(path) as graph:
        for job in (lambda: graph.export(tmp_path / "out"), graph.build):
            with refused():
                job()
    assert path.read_bytes() == damaged


def test_a_lone_home_is_no_damage_until_its_page_is_lost(tmp_path):
    path = tmp_path / "graph"
    with graphrec.open(path) as graph:
        graph.load(
            pl.DataFrame({"user": list(map(listener, range(30))), "artist": "Air"}),
            pl.DataFrame({"user": listener(16), "lat": 52.5, "lon": 13.4}),
        )
    unsealed = path.read_bytes().replace(b"graphrec seal", bytes(13), 1)  # as 0.1.0 wrote it
    path.write_bytes(unsealed)
    assert not find_problems(path)
    page = unsealed.index(struct.pack("<d", 52.5)) // PAGE
    path.write_bytes(harm_page(unsealed, "zeroed", page))
    assert find_problems(path) == ["A page of the User nodes holds only zeros."]


def find_extents(path, table, column):
    with (
        ladybug.Database(path, read_only=True, max_db_size=1 << 30) as db,
        ladybug.Connection(db) as connection,
    ):
        listed = f"CALL storage_info('{table}') WHERE column_name = '{column}'"
        return connection.execute(f"{listed} RETURN start_page_idx, num_pages").get_all()


def test_a_lost_null_mask_or_last_page_of_a_column_is_noticed(tmp_path):
    path, users = tmp_path / "graph", pl.int_range(3000, eager=True)
    plays = pl.DataFrame({"user": users, "artist": users}).cast(str)
    with graphrec.open(path) as graph:
        graph.load(plays)
    with ladybug.Database(path, max_db_size=1 << 30) as db, ladybug.Connection(db) as connection:
        connection.execute("MATCH (u:User) WHERE u.id <> '7' SET u.origin = 'hetrec'")
        connection.execute(
            "MATCH (u:User) WITH u, to_double(to_int64(u.id)) AS n "
            "SET u.latitude = (4000 + n) / 100, u.longitude = n / 100"
        )
    whole = path.read_bytes()
    assert not find_problems(path)
    for table, column, page in (
        ("User", "origin_null", 0),
        ("User", "latitude", 1),
        ("Artist", "name_index", 1),
    ):
        path.write_bytes(whole)
        ((start, _),) = find_extents(path, table, column)
        path.write_bytes(harm_page(whole, "zeroed", start + page))
        assert find_problems(path) == [f"A page of the {table} nodes holds only zeros."], column


def test_a_graph_of_the_first_release_is_inspected_once_and_sealed_by_a_write(tmp_path):
    path = tmp_path / "store" / "old"
    path.parent.mkdir()
    path.write_bytes(OLD)
    with graphrec.open(path) as graph:
        before = graph.listening()
        assert list(path.parent.iterdir()) == [path]
        assert len(list(tmp_path.glob("cache/graphrec/inspected/*"))) == 1
        graph.hide("listener-009", "id:artist-001")
        graph.unhide("listener-009", "id:artist-001")
        assert graph.listening().equals(before)
        path.write_bytes(harm_page(path.read_bytes(), "flipped", 30))
        with pytest.raises(StoreError, match="checksum"):
            graph.stats()


@pytest.mark.parametrize(
    ("function", "argument", "limits", "words"),
    [
        ("math:factorial", 10**8, (0.3, 1e10), "did not finish"),
        ("time:sleep", 60, (60, 1), "memory"),
        ("ctypes:string_at", 0, None, "crashed"),
    ],
)
def test_a_worker_that_hangs_or_crashes_takes_nothing_along(function, argument, limits, words):
    with closing(Worker()) as worker, pytest.raises(WorkerLost, match=words):
        worker.call(function, argument, limits=limits)


def test_the_check_command(whole, tmp_path):
    assert json.loads(run("check", "--json", db=whole).stdout) == {"whole": True, "problems": []}
    (tmp_path / "graph").write_bytes(harm_page(whole.read_bytes(), "zeroed", 0))
    done = run("check", "--json", db=tmp_path / "graph", check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["whole"]) == (1, False)
    assert "backup" in report["problems"][0]


def test_check_on_neo4j_tells_damage_from_edits_by_hand(neo4j_db, neo4j_server, tmp_path):
    rows = [(listener(0), "Band 1", "Song", 1_700_000_000)]
    with graphrec.open(neo4j_db) as graph, neo4j_server.driver() as driver:
        graph.load(
            crowd(tmp_path / "crowd"),
            write_table(tmp_path / "timed.csv", "user,artist,song,time", rows),
        )
        driver.execute_query(
            "MATCH (a:User {id: 'hermit'}), (b:User {id: 'silent'}), (c:Artist {name: 'Band 1'}) "
            "CREATE (a)-[:FRIEND]->(b), (b)-[:FRIEND]->(a), (b)-[:LISTENED_TO]->(c)"
        )
        assert graph.check().whole
        driver.execute_query("MATCH (:User {id: 'hermit'})-[r:PLAYED]->() SET r.plays = 0")
        driver.execute_query("MATCH (n:GraphRecLedger) SET n.data = $data", data=b"PAR1")
        problems = " ".join(graph.check().problems)
        assert "1 PLAYED edges" in problems
        assert "GraphRecLedger" in problems
        with refused():
            graph.export(tmp_path / "backup")
        driver.execute_query("MATCH (g:GraphRec) SET g.state = '{'")
        assert "marker" in graph.check().problems[0]
        with refused():
            graph.stats()
