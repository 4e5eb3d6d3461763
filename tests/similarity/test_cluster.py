import shutil
import socket
import sys
from contextlib import nullcontext

import numpy as np
import pytest

from benchmarks.generate import challenge
from graphrec import cluster as cluster_module
from graphrec.cluster import ClusterError, on_cluster
from graphrec.errors import DataError
from graphrec.runtime import progress
from graphrec.runtime.blocks import run_blocks
from graphrec.similarity import nearest
from tests.dask_cluster import ROOT, dask_cluster, fail_block, running_cluster, whose_block

__all__ = ["dask_cluster"]


@pytest.fixture
def cluster(dask_cluster):
    dask_cluster.have_workers(2)
    return dask_cluster


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster_module, "PATIENCE_SECONDS", 1)


def spread(count, seconds=0.02):
    return run_blocks(whose_block, {"seconds": seconds}, range(count), "Testing")


def test_both_workers_work_and_keep_what_is_shared_between_blocks(cluster):
    with on_cluster(cluster.address):
        blocks, workers, copies = zip(*spread(30), strict=True)
    assert blocks == tuple(range(30))
    assert set(workers) == {worker.pid for worker in cluster.workers}
    assert len(set(zip(workers, copies, strict=True))) == 2
    assert not {worker for _, worker, _ in spread(2)} & set(workers)


@pytest.mark.parametrize("error", [DataError("No places."), TimeoutError("Too slow.")])
def test_a_blocks_error_reaches_the_caller(cluster, error):
    with on_cluster(cluster.address), pytest.raises(type(error), match=str(error)):
        list(run_blocks(fail_block, error, [1], "Testing"))


def test_neighbours_are_identical_though_a_worker_is_killed_midway(cluster):
    plays = challenge(12_000, 8_000, 200_000)
    expected, victim, done = nearest(plays, 200), cluster.workers[0], []

    def advance(steps):
        done.append(steps)
        if len(done) == 2:
            cluster.kill(victim)

    with on_cluster(cluster.address), progress.show_on(lambda *task: nullcontext(advance)):
        found = nearest(plays, 200)
    assert len(done) > 10
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


def test_the_job_outlives_every_worker_that_began_it(cluster):
    with on_cluster(cluster.address):
        results = spread(20)
        first = next(results)
        cluster.kill(*cluster.workers)
        cluster.have_workers(1)
        assert [block for block, _, _ in (first, *results)] == list(range(20))


def test_losing_all_workers_is_an_error_and_so_is_having_none(cluster, impatient):
    with on_cluster(cluster.address), pytest.raises(ClusterError, match="no workers"):
        for _ in spread(50):
            cluster.kill(*cluster.workers)
    with pytest.raises(ClusterError, match="no workers"), on_cluster(cluster.address):
        pass


def test_losing_the_scheduler_is_an_error(tmp_path, impatient):
    with (
        running_cluster(tmp_path, workers=1) as doomed,
        pytest.raises(ClusterError, match="scheduler"),
        on_cluster(doomed.address),
    ):
        for _ in spread(50):
            doomed.kill(doomed.scheduler)


@pytest.mark.parametrize("edit", ["", "# Another commit.\n"], ids=["missing", "different"])
def test_a_worker_without_the_same_code_is_named(cluster, tmp_path, edit):
    (tmp_path / "graphrec").mkdir()
    if edit:
        shutil.copytree(ROOT / "graphrec", tmp_path / "graphrec", dirs_exist_ok=True)
    (tmp_path / "graphrec" / "__init__.py").write_text(edit)
    cluster.have_workers(3, code=tmp_path)
    try:
        with pytest.raises(ClusterError, match="same graphrec"), on_cluster(cluster.address):
            pass
    finally:
        cluster.kill(cluster.workers[-1])


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "bolt://127.0.0.1:{}", "127.0.0.1:x"])
def test_an_address_without_a_scheduler_is_named(form, impatient):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = form.format(deaf.getsockname()[1])
        with pytest.raises(ClusterError, match=address), on_cluster(address):
            pass


def test_dask_is_needed_only_with_an_address(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with on_cluster(None):
        assert len(list(spread(2))) == 2
    with pytest.raises(ClusterError, match="dask extra"), on_cluster("unused"):
        pass
