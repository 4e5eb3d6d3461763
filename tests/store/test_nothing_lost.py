"""Kills, a full disk, other writers and readers. benchmarks/crashes.py is the long form."""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count

import pytest

import graphrec
from benchmarks import crashes
from graphrec.errors import StoreError
from graphrec.runtime.progress import collect_notices
from graphrec.store.neo4j import batches
from tests.loopback_proxy import proxy_to
from tests.samples import crowd, ids, listener, write_table


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    crashes.prepare(str(folder / "original.lbug"), folder)
    return folder / "original.lbug"


@pytest.mark.parametrize("job", crashes.JOBS)
def test_the_embedded_graph_is_wholly_before_or_wholly_after(original, job):
    trials, chance = crashes.Trials(job, original, original.parent), random.Random(job)
    assert trials.run_until_signal((1 + chance.random()) / 2) in ("before", "after")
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


def do_in_small_batches(job, db, folder, environment):
    os.environ.update(environment)
    batches.ROWS_A_TRANSACTION = 1000
    with graphrec.open(db) as graph:
        crashes.do(job, graph, folder)


def kill_at_second(statement, job, db, folder):
    """Run the job in a child, and kill it as it sends this statement for the second time."""
    sent, started = count(1), Future()

    def kill(message):
        if statement in message and next(sent) == 2:
            started.result().kill()
            return "before"

    with proxy_to(db, cut=kill) as port:
        child = multiprocessing.get_context("forkserver").Process(
            target=do_in_small_batches,
            args=(job, f"bolt://127.0.0.1:{port}", folder, dict(os.environ)),
        )
        child.start()
        started.set_result(child)
        child.join()
    assert child.exitcode == -signal.SIGKILL


def test_a_killed_load_on_neo4j_is_reported_and_completed(neo4j_db, tmp_path):
    twin = str(tmp_path / "twin")
    for db in (neo4j_db, twin):
        crashes.prepare(db, tmp_path, users=20, rows=1100)
    kill_at_second(b"CREATE (a)-[r:LISTENED_TO]", "load", neo4j_db, tmp_path)
    with graphrec.open(neo4j_db) as graph, graphrec.open(twin) as other:
        assert graph.stats().unfinished == "load"
        with pytest.raises(StoreError, match="unfinished"):
            graph.recommend("listener-001", model="user")
        for each in (graph, other):
            crashes.do("load", each, tmp_path)
        assert graph.stats() == other.stats()
        assert graph.listening().equals(other.listening())
        assert graph.cypher("MATCH (j:GraphRecJournal) RETURN j.id") == []


def test_a_killed_build_on_neo4j_leaves_the_old_edges_in_service(neo4j_db, tmp_path):
    crashes.prepare(neo4j_db, tmp_path, users=20)
    before = crashes.fingerprint(neo4j_db)
    similar = "MATCH ()-[s:SIMILAR]->() RETURN count(s) AS edges"
    with graphrec.open(neo4j_db) as graph:
        (edges,) = graph.cypher(similar)
        kill_at_second(b"CREATE (a)-[:SIMILAR", "build", neo4j_db, tmp_path)
        assert graph.cypher(similar) != [edges]
        assert crashes.fingerprint(neo4j_db) == before
        graph.hide("listener-001", graph.recommend("listener-001", model="popular")[0].id)
        assert graph.cypher(similar) == [edges]


def test_readers_get_one_revision_while_writers_take_turns(db, graph, tmp_path):
    graph.load(crowd(tmp_path / "crowd", users=12))
    graph.build("user")
    first, seen = graph.stats(), set()

    def write(writer):
        with graphrec.open(db) as own:
            for step in range(2):
                rows = [(f"w{writer}-{step}-{n}", "Band 1", 2) for n in range(10)]
                own.load(write_table(tmp_path / f"{writer}.csv", "user,artist,plays", rows))
            own.build("user")

    def read(reader):
        counts = reader.stats()
        assert counts.plays - first.plays == 2 * (counts.users - first.users)
        assert not reader.recommend(listener(0), model="user")[0].fallback
        seen.add(counts.users - first.users)

    with ThreadPoolExecutor() as pool, graphrec.open(db, read_only=True) as reader:
        read(reader)
        writers = [pool.submit(write, name) for name in "ab"]
        while wait(writers, timeout=0.05).not_done:
            read(reader)
        assert [writer.exception() for writer in writers] == [None, None]
        read(reader)
    assert {0, 40} <= seen <= {0, 10, 20, 30, 40}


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
            assert not waiting.done()
            assert "Waiting" in heard[0][0]
            assert ids(graph.recommend("hermit", model="popular"))
        assert waiting.result()
