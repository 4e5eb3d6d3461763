"""A real Dask scheduler and real workers, as processes on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[1]
# Dask serves health checks over HTTP even without a dashboard.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Every two seconds, the memory manager would drop the data from any worker that has no block.
KEEP_COPIES = {"DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False"}


@dataclass
class Cluster:
    folder: Path
    address: str = ""
    processes: list = field(default_factory=list)

    @property
    def scheduler(self):
        return self.processes[0]

    @property
    def workers(self):
        return [worker for worker in self.processes[1:] if worker.poll() is None]

    def start(self, *arguments, code=ROOT):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ
                | KEEP_COPIES
                | {"PYTHONPATH": str(code), "TMPDIR": str(self.folder)},
            )
        self.processes.append(process)

    def have_workers(self, count, code=ROOT):
        """Start workers until `count` are alive, and wait for the scheduler to agree."""
        while len(self.workers) < count:
            self.start("worker", self.address, "--no-nanny", "--nthreads", "1", code=code)
        with self.client() as client:
            self.wait_for(lambda: len(client.nthreads()) == len(self.workers))
        for process in [self.scheduler, *self.workers]:
            sockets = psutil.Process(process.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

    def client(self):
        from distributed import Client

        return Client(self.address, set_as_default=False)

    def kill(self, *processes):
        for process in processes:
            process.kill()
            process.wait()

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, [f.read_text() for f in self.folder.glob("*.log")]
            time.sleep(0.05)


@contextmanager
def running_cluster(folder, workers):
    cluster, details = Cluster(folder), folder / "scheduler.json"
    try:
        cluster.start("scheduler", "--port", "0", "--scheduler-file", str(details))
        cluster.wait_for(lambda: details.exists() and details.read_text().rstrip().endswith("}"))
        cluster.address = json.loads(details.read_text())["address"]
        cluster.have_workers(workers)
        yield cluster
    finally:
        cluster.kill(*cluster.processes)


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    """Import it into a test module. After killing a worker, call `have_workers(2)`."""
    with running_cluster(tmp_path_factory.mktemp("dask"), workers=2) as cluster:
        yield cluster


# Blocks for tests. They are here because a worker can import this module.
def whose_block(shared, block):
    time.sleep(shared["seconds"])
    return block, os.getpid(), id(shared)


def fail_block(error, block):
    raise error
