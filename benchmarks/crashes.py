"""Kill writes at seeded moments and starve them of disk, then see what the graph holds.

python -m benchmarks.crashes [--moments 100] [--small-disk DIR]
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import graphrec
from graphrec.demo import community
from graphrec.graph import Graph
from graphrec.store.schema import PUBLIC_NODES

JOBS = ("load", "build", "forget")
# Killed by the job itself, at the audit event that Python raises there.
AT_THE_SWAP = ("before the swap", "after the swap")
USER = "listener-003"
_EDGES_IN_SERVICE = (
    "MATCH (g:GraphRec) WITH g.builds AS builds MATCH ()-[s:SIMILAR]->() "
    "WHERE s.build IN builds RETURN s.model AS model, count(*) AS edges ORDER BY model"
)

# Children start with everything imported, so the moments fall in the work and not in start-up.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        "graphrec.writes.editing",
        "graphrec.writes.loading",
        "graphrec.ingest.readers",
        "graphrec.similarity.overlap",
        "graphrec.store.ladybug.writer",
        "graphrec.store.neo4j.writer",
        "ladybug",
        "pyarrow",
    ]
)


def prepare(db: str, folder: Path, users: int = 60, rows: int = 3000) -> None:
    """Write a graph with a built model, and in `folder` a file that would change it."""
    with graphrec.open(db) as graph:
        graph.add(community(users=users))
        graph.build("user:neighbours=10")
    lines = (f"new-{row // 25},extra-{row % 997},{row % 9 + 1}\n" for row in range(rows))
    (folder / "more.csv").write_text("user,artist_id,plays\n" + "".join(lines))


def do(job: str, graph: Graph, folder: Path) -> None:
    """Run one of JOBS on the graph."""
    if job == "load":
        graph.load(folder / "more.csv")
    elif job == "build":
        graph.build("user:neighbours=all,alpha=0.2", "item")
    else:
        graph.forget(USER)


def fingerprint(db: str) -> str:
    """A hash of all tables, all nodes, the edges in service and a list."""
    with graphrec.open(db, read_only=True) as graph:
        tables = [*graph.listening().tables().values()]
        tables += graph.store.read(lambda session: [session.nodes(n) for n in PUBLIC_NODES])
        edges = graph.store.read(lambda session: session.rows(_EDGES_IN_SERVICE))
        found = [item.id for item in graph.recommend("listener-001", model="user")]
        parts = [sorted(map(str, rows.rows())) for rows in tables], edges, found, graph.stats()
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _child(job: str, db: str, folder: Path, env: dict, started, fault: object) -> None:
    os.environ.update(env)
    swapped = []

    def at_the_swap(event: str, arguments: tuple) -> None:
        if event == "os.rename" and os.fspath(arguments[1]) == db:
            swapped.append(True)
            if fault == AT_THE_SWAP[0]:
                os.kill(os.getpid(), signal.SIGKILL)
        elif swapped and event == "open":
            os.kill(os.getpid(), signal.SIGKILL)

    if fault in AT_THE_SWAP:
        sys.addaudithook(at_the_swap)
    elif isinstance(fault, int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault, fault))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        started.set()
        with graphrec.open(db) as graph:
            do(job, graph, folder)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except (graphrec.GraphrecError, KeyboardInterrupt):
        sys.exit(2)


def start(job: str, db: str, folder: Path, fault: object = None) -> multiprocessing.Process:
    """Start the job in a child. `fault` is one of AT_THE_SWAP, or a limit on the size of files."""
    started = _context.Event()
    child = _context.Process(
        target=_child, args=(job, db, folder, dict(os.environ), started, fault)
    )
    child.start()
    assert started.wait(120)
    return child


class Trials:
    """One job on the embedded store. Each run returns "before", "after" or "DAMAGED"."""

    def __init__(self, job: str, original: Path, folder: Path, disk: Path | None = None) -> None:
        self.job, self.original, self.folder = job, original, folder
        self.db = (disk or folder).resolve() / job / "graph.lbug"
        self.db.parent.mkdir()
        self.outcomes = {fingerprint(str(original)): "before"}
        for _ in range(1 + (job == "build")):  # the first build may compile kernels
            child = self._start()
            began = time.perf_counter()
            child.join()
            self.seconds = time.perf_counter() - began
        self.outcomes[fingerprint(str(self.db))] = "after"
        assert len(self.outcomes) == 2, "the job changed nothing"

    def _start(self, fault: object = None) -> multiprocessing.Process:
        shutil.copyfile(self.original, self.db)
        return start(self.job, str(self.db), self.folder, fault)

    def _outcome(self, child: multiprocessing.Process) -> str:
        child.join(120)
        if child.is_alive():
            child.kill()
            raise TimeoutError(f"{self.job} hangs")
        self.exit_code = child.exitcode
        return self.outcomes.get(fingerprint(str(self.db)), "DAMAGED")

    def run_until_signal(self, share: float, number: int = signal.SIGKILL) -> str:
        """Send a signal once this share of the job's usual time has passed."""
        child = self._start()
        child.join(share * self.seconds)
        if child.is_alive():
            os.kill(child.pid, number)
        return self._outcome(child)

    def run_with_fault(self, fault: object) -> str:
        """Run into a fault, as `start` takes it."""
        return self._outcome(self._start(fault))

    def run_with_room(self, room: int) -> str:
        """Run on a real file system that is full but for `room` bytes."""
        shutil.copyfile(self.original, self.db)
        filler = self.db.parent.with_name("filler")
        with filler.open("wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, shutil.disk_usage(self.db).free - room)
        try:
            return self._outcome(start(self.job, str(self.db), self.folder))
        finally:
            filler.unlink()


def main() -> None:
    """Print the outcomes for each job, and fail if a graph was damaged."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=100, help="kills for each job")
    parser.add_argument("--small-disk", type=Path, help="a small file system of its own, to fill")
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 1e9:
        parser.error("--small-disk is filled to the brim, so it must be under 1 GB")
    chance, damaged = random.Random(0), 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory(dir=options.small_disk) as disk,
    ):
        folder, original = Path(scratch), Path(scratch, "original.lbug")
        prepare(str(original), folder, users=240, rows=30_000)
        for job in JOBS:
            trials = Trials(job, original, folder, Path(disk))
            most = 2 * trials.db.stat().st_size
            killed = Counter(map(trials.run_with_fault, AT_THE_SWAP))
            killed.update(
                trials.run_until_signal(1.1 * chance.random()) for _ in range(options.moments - 2)
            )
            starve = trials.run_with_room if options.small_disk else trials.run_with_fault
            trials.run_with_fault(None)  # clears what the last kill left
            starved = Counter(starve(chance.randrange(most)) for _ in range(options.moments // 5))
            print(f"{job}: killed {dict(killed)}, out of disk {dict(starved)}", flush=True)
            damaged += killed["DAMAGED"] + starved["DAMAGED"]
    sys.exit(bool(damaged))


if __name__ == "__main__":
    main()
