"""Kills, a full disk, other writers and readers. benchmarks/crashes.py is the long form."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphrec
from benchmarks import crashes
from graphrec.errors import StoreError
from graphrec.runtime.progress import collect_notices
from tests.samples import crowd, ids, write_table


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    crashes.prepare(str(folder / "original.lbug"), folder)
    return folder / "original.lbug"


@pytest.mark.parametrize("job", crashes.JOBS)
def test_the_embedded_graph_is_wholly_before_or_wholly_after(original, job):
    trials, chance = crashes.Trials(job, original, original.parent), random.Random(job)
    for half in (0, 1):
        assert trials.run_until_signal((half + chance.random()) / 2) in ("before", "after")
    for moment, outcome in zip(crashes.AT_THE_SWAP, ("before", "after"), strict=True):
        assert (trials.run_with_fault(moment), trials.exit_code) == (outcome, -signal.SIGKILL)

    def debris():
        return {path.name for path in trials.db.parent.iterdir()} - {
            "graph.lbug",
            "graph.lbug.lock",
        }

    assert (trials.run_with_fault(trials.db.stat().st_size * 3 // 4), trials.exit_code) == (
        "before",
        2,
    )
    assert not debris()
    assert trials.run_until_signal(0.6, signal.SIGINT) in ("before", "after")
    assert not debris()


def kill_when(child, server, condition):
    with server.driver() as driver, driver.session() as session:
        while not session.run(condition).single()[0]:
            assert child.is_alive(), "the job ended before it could be killed"
    os.kill(child.pid, signal.SIGKILL)
    child.join()


def test_a_killed_load_on_neo4j_is_reported_and_completed(neo4j_db, neo4j_server, tmp_path):
    twin = str(tmp_path / "twin")
    for db in (neo4j_db, twin):
        crashes.prepare(db, tmp_path, rows=21_000)
    child = crashes.start("load", neo4j_db, tmp_path)
    kill_when(child, neo4j_server, "RETURN EXISTS { (:Artist {id: 'extra-1'}) }")
    with graphrec.open(neo4j_db) as graph, graphrec.open(twin) as other:
        assert graph.stats().unfinished == "load"
        with pytest.raises(StoreError, match="unfinished"):
            graph.recommend("listener-001", model="user")
        for each in (graph, other):
            crashes.do("load", each, tmp_path)
        assert graph.stats() == other.stats()
        assert graph.listening().equals(other.listening())
        assert graph.cypher("MATCH (j:GraphRecJournal) RETURN j.id") == []


def test_a_killed_build_on_neo4j_leaves_the_old_edges_in_service(neo4j_db, neo4j_server, tmp_path):
    crashes.prepare(neo4j_db, tmp_path, users=240)
    before = crashes.fingerprint(neo4j_db)
    count = "MATCH ()-[s:SIMILAR]->() RETURN count(s) AS edges"
    with graphrec.open(neo4j_db) as graph:
        (edges,) = graph.cypher(count)
        child = crashes.start("build", neo4j_db, tmp_path)
        kill_when(child, neo4j_server, count.replace("AS edges", f"> {edges['edges']}"))
        assert crashes.fingerprint(neo4j_db) == before
        graph.hide("listener-001", graph.recommend("listener-001", model="popular")[0].id)
        assert graph.cypher(count) == [edges]


def test_readers_get_one_revision_while_writers_take_turns(db, graph, tmp_path):
    graph.load(crowd(tmp_path / "crowd"))
    graph.build("user")
    first, done = graph.stats(), threading.Event()

    def write(writer):
        with graphrec.open(db) as own:
            for step in range(2):
                rows = [(f"w{writer}-{step}-{n}", "Band 1", 2) for n in range(50)]
                own.load(write_table(tmp_path / f"{writer}.csv", "user,artist,plays", rows))
                own.build("user")

    def read():
        seen = set()
        with graphrec.open(db, read_only=True) as own:
            while not done.wait(0.02):
                counts = own.stats()
                assert counts.plays - first.plays == 2 * (counts.users - first.users)
                assert not own.recommend("listener-with-a-long-id-0", model="user")[0].fallback
                seen.add(counts.users - first.users)
        return seen

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            list(pool.map(write, "ab"))
        finally:
            done.set()
        assert {0} < reader.result() <= {0, 50, 100, 150, 200}
    assert graph.stats().users == first.users + 200


def test_a_second_writer_is_told_that_it_waits(db, graph, tmp_path):
    graph.load(crowd(tmp_path / "crowd"))
    heard = []

    def second():
        with graphrec.open(db) as own, collect_notices() as notices:
            heard.append(notices)
            return own.hide("hermit", "Band 1")

    with ThreadPoolExecutor() as pool:
        with graph.store.writing():
            waiting = pool.submit(second)
            while not (heard and heard[0]) and not waiting.done():
                time.sleep(0.01)
            time.sleep(0.3)
            assert not waiting.done()
            assert "Waiting" in heard[0][0]
            assert ids(graph.recommend("hermit", model="popular"))
        assert waiting.result()
