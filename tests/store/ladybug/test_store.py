import threading
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from pathlib import Path

import ladybug
import numpy as np
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import graphrec
from graphrec.demo import community
from graphrec.errors import SettingError, StoreError
from graphrec.store import schema
from graphrec.store.ladybug import draft
from graphrec.store.ladybug.session import LadybugSession
from tests.samples import crowd, write_table


def files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def change_by_hand(path, text):
    with ladybug.Database(path, max_db_size=1 << 30) as db, ladybug.Connection(db) as connection:
        connection.execute(text)


def test_a_forgotten_id_is_nowhere_in_the_files(tmp_path):
    secret, folder = "a-private-person", tmp_path / "store"
    rows = [(secret, f"Band {n}", "Own song", 1_700_000_000 + n, 35.68, 139.69) for n in range(5)]
    with graphrec.open(folder / "graph") as graph:
        graph.load(
            crowd(tmp_path / "crowd"),
            write_table(tmp_path / "l.csv", "user,artist,song,time,lat,lng", rows),
            write_table(tmp_path / "f.csv", "user,friend", [(secret, "hermit")]),
        )
        graph.build("auto", "user", "item")
        graph.build("user", level="song")
        assert secret.encode() in files(folder)["graph"]
        (folder / "graph.writing").mkdir()
        (folder / "graph.writing" / "left-by-a-kill").write_text(secret)
        graph.forget(secret)
        assert len(graph.stats().models) == 4
    for data in files(folder).values():
        assert secret.encode() not in data
        assert b"Own song" not in data


def test_the_files_are_the_owners_alone(tmp_path):
    with graphrec.open(tmp_path / "store" / "graph") as graph:
        graph.load(crowd(tmp_path / "crowd"))
        graph.build("user")
    paths = [tmp_path / "store", *(tmp_path / "store").iterdir()]
    assert [path.stat().st_mode & 0o077 for path in paths] == [0] * len(paths)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("MATCH (g:GraphRec) SET g.format = 99", "format 99"),
        ("DROP TABLE GraphRec", "someone else"),
        ("MATCH (a:Artist) SET a.listeners = 0", "differ from their edges"),
    ],
)
def test_a_newer_foreign_or_edited_graph_is_refused_untouched(tmp_path, statement, words):
    path = tmp_path / "store" / "graph"
    with graphrec.open(path) as graph:
        graph.load(crowd(tmp_path / "crowd"))
    change_by_hand(path, statement)
    before = files(path.parent)
    with graphrec.open(path) as graph:
        for job in (graph.stats, graph.build, lambda: graph.load(tmp_path / "crowd")):
            with pytest.raises(StoreError, match=words):
                job()
    assert files(path.parent) == before


def test_a_file_that_is_no_graph_is_not_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes")
    with graphrec.open(tmp_path / "notes.txt") as graph, pytest.raises(StoreError, match="notes"):
        graph.add(community(users=20))
    assert files(tmp_path) == {"notes.txt": b"my notes"}


@pytest.mark.parametrize("path", ["~no-such-user/graph", "x" * 300])
def test_a_path_that_cannot_be_is_named(path):
    with pytest.raises(StoreError, match="cannot be read"):
        graphrec.open(path)


def test_building_again_does_not_grow_the_file(tmp_path):
    sizes = []
    with graphrec.open(tmp_path / "graph") as graph:
        graph.add(community())
        for _ in range(6):
            graph.build("user")
            sizes.append((tmp_path / "graph").stat().st_size)
    assert sizes[-1] < 1.3 * sizes[1]


def test_many_graphs_can_be_open_at_once(tmp_path):
    with graphrec.open(tmp_path / "graph") as graph:
        graph.load(crowd(tmp_path / "crowd"))
    # At Ladybug's default of 8 TB each, 16 would fill the address space.
    graphs = [graphrec.open(tmp_path / "graph") for _ in range(20)]
    assert {graph.stats().users for graph in graphs} == {42}


def held(folder):
    return [file.path for file in psutil.Process().open_files() if f"{folder}/" in file.path]


def test_no_file_is_held_at_the_swap_or_after_closing(tmp_path, monkeypatch):
    folder, at_swaps, replace = tmp_path / "store", [], Path.replace

    def watched(draft, live):
        at_swaps.append([path for path in held(folder) if not path.endswith(".lock")])
        return replace(draft, live)

    with graphrec.open(folder / "graph") as graph, graphrec.open(folder / "graph") as other:
        graph.load(crowd(tmp_path / "crowd"))
        monkeypatch.setattr(Path, "replace", watched)
        for write in (lambda: graph.hide("hermit", "Band 1"), lambda: graph.forget("hermit")):
            for reader in (graph, other):
                reader.recommend("silent", model="popular")
                reader.saved_cypher("shared-listeners")
            with pytest.raises(SettingError) as kept:  # its traceback holds the statement
                graph.store.read(lambda session: session.records("RETURN error('x')", {}))
            assert held(folder)
            write()
        graph.stats()
    assert (at_swaps, held(folder)) == ([[], []], []), kept


def test_a_reader_outlives_closing_and_then_lets_go(tmp_path):
    folder, begun, closed = tmp_path / "store", threading.Event(), threading.Event()

    def job(session):
        begun.set()
        closed.wait(60)
        return session.value("MATCH (u:User) RETURN count(u)")

    graph = graphrec.open(folder / "graph")
    graph.load(crowd(tmp_path / "crowd"))
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(graph.store.read, job)
        begun.wait(60)
        graph.close()
        closed.set()
        assert reader.result() == 42
    assert not held(folder)


@pytest.mark.parametrize("timed", [False, True])
def test_counts_changed_in_place_are_those_of_one_load(tmp_path, monkeypatch, timed):
    rng = np.random.default_rng(0)

    def draw(rows, year):
        users, songs, seconds = rng.integers([[30], [200], [10**7]], size=(3, rows))
        plays = pl.DataFrame({"user": users, "artist": songs % 40, "song": songs}).cast(str)
        return plays.with_columns(time=(year - 1970) * 31_536_000 + seconds)

    first = draw(2000, 2020) if timed else draw(2000, 2020).drop("time")
    files = [first, draw(300, 2024), draw(3000, 1999)]
    with graphrec.open(tmp_path / "steps") as steps, graphrec.open(tmp_path / "once") as once:
        once.load(*files)
        steps.load(first)
        monkeypatch.setattr(draft, "_STEPS_A_COPY", 10**9)
        monkeypatch.setattr(LadybugSession, "edges", only_some(LadybugSession.edges))
        for rows in files[1:]:
            steps.load(rows)
        monkeypatch.undo()
        steps.store.verify()  # compares each edge's two copies
        for heard in schema.HEARD.values():
            edges = (graph.store.read(methodcaller("edges", heard)) for graph in (steps, once))
            assert_frame_equal(*edges, check_row_order=False)


def only_some(read_edges):
    def read(session, table, sources=None):
        assert sources is not None or table.name not in ("LISTENED_TO", "PLAYED")
        return read_edges(session, table, sources)

    return read
