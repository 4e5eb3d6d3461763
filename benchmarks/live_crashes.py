"""Kill a live server at seeded moments, then compare its graph with all that it acknowledged.

python -m benchmarks.live_crashes [--kills 200] [--seed 0]

Three members scrobble, love and upload throughout. Like a player, each sends again whatever got no
answer, so in the end the graph must hold every write, and none twice.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import httpx
import polars as pl
import psutil

import graphrec
from benchmarks.harness import GRAPHREC
from graphrec.demo import community
from graphrec.graph import Graph
from graphrec.store.inbox import secrets
from graphrec.web.guard import COOKIE

# What is going on at the kill, and over how many seconds from its start the kills are spread.
PHASES = {"scrobbling": 0.3, "folding": 0.4, "building": 1.0, "publishing": 0.3}
MEMBERS = ("ann", "bob", "cat")
_PATIENCE = 300  # seconds
_FIRST_TIME = 1_100_000_000


def wait_until(condition: Callable[[], Any], pause: float = 0.05) -> Any:
    """The condition's first true value."""
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return value


class Server:
    """`graphrec serve` on loopback, in a process group of its own."""

    def __init__(self, db: str) -> None:
        command = [*GRAPHREC, "serve", "--port", "0", "--db", db]
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        self.log: list[str] = []
        while not (url := re.search(r"Serving (http\S+)", "".join(self.log))):
            self.log.append(self.process.stderr.readline())
            assert self.log[-1], "".join(self.log)
        Thread(target=self.log.extend, args=(self.process.stderr,), daemon=True).start()
        self.client = httpx.Client(base_url=url[1], trust_env=False, timeout=120, verify=False)

    def list_children(self) -> list[psutil.Process]:
        """Those that run now, and theirs."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def is_settled(self) -> bool:
        """Whether the graph holds every write."""
        answer = self.client.get("/api/health")
        return answer.is_success and not any(answer.json()["backlog"].values())

    def kill(self, whole_group: bool = True) -> None:
        """Send SIGKILL, and wait until its children have gone too."""
        if self.process.poll() is None:
            children = self.list_children()
            (os.killpg if whole_group else os.kill)(self.process.pid, signal.SIGKILL)
            self.process.wait()
            wait_until(lambda: not any(map(_is_alive, children)), 0.01)


@contextmanager
def running(db: str) -> Iterator[Server]:
    """A server that is killed at the end."""
    server = Server(db)
    with closing(server.client):
        try:
            yield server
        finally:
            server.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Member:
    """Sends one write after another, and knows what the graph must hold after them."""

    def __init__(self, graph: Graph, name: str, seed: int, artists: list[str]) -> None:
        graph.invite(name)
        token, session = (secrets.issue(graph.store.inbox, k, name) for k in ("token", "session"))
        self._headers = {"Authorization": f"Token {token}", "Cookie": f"{COOKIE}={session}"}
        self._chance, self._artists = random.Random(f"{seed}/{name}"), artists
        self._unanswered: dict[str, Any] | None = None
        self.name, self.acknowledged, self.uploads_due = name, 0, 0
        self.times: list[int] = []
        self.loved: set[str] = set()
        self.uploads = 0

    def send_until_cut_off(self, client: httpx.Client) -> None:
        """Go on until the server has gone."""
        with suppress(httpx.TransportError):
            while True:
                self._unanswered = self._unanswered or self._make_write()
                self.send_unanswered(client)
                time.sleep(0.03)

    def send_unanswered(self, client: httpx.Client) -> None:
        """Send the last write, unless it was acknowledged."""
        if self._unanswered:
            answer = client.post(**self._unanswered, headers=self._headers)
            assert answer.status_code in (200, 429, 503), answer.text
            if answer.is_success:
                self._unanswered, self.acknowledged = None, self.acknowledged + 1

    def _make_write(self) -> dict[str, Any]:
        if self.uploads < self.uploads_due:  # counts have no times to tell a second copy by
            self.uploads += 1
            table = f"artist,plays\nUploaded by {self.name},{self.uploads}\n"
            return {"url": "/api/me/uploads?name=counts.csv&counts=add", "content": table}
        if self._chance.random() < 0.03:
            self.loved ^= {artist := self._chance.choice(self._artists)}
            mark = "love" if artist in self.loved else None
            return {"url": "/api/me/marks", "json": {"level": "artist", "id": artist, "mark": mark}}
        listens = [self._make_listen() for _ in range(self._chance.choice((1, 1, 1, 5)))]
        return {"url": "/1/submit-listens", "json": {"listen_type": "import", "payload": listens}}

    def _make_listen(self) -> dict[str, Any]:
        self.times.append(_FIRST_TIME + 1000 * len(self.times))
        song = self._chance.randrange(600)
        track = {"artist_name": f"Band {song // 6}", "track_name": f"Song {song}"}
        return {"listened_at": self.times[-1], "track_metadata": track}

    def compare(self, graph: Graph) -> Counter[str]:
        """How many of this member's writes the graph lacks, or has once too often."""
        tables, own = graph.listening(), pl.col("user") == self.name
        found = Counter[Any]()
        for at, plays in tables.listens.filter(own).select("time", "plays").rows():
            found[at] += plays
        found["all"] = tables.artist_plays.filter(own)["plays"].sum()
        found.update(tables.loves.filter(own)["artist"])
        sent = Counter([*self.times, *self.loved])
        sent["all"] = len(self.times) + sum(range(self.uploads + 1))
        return Counter(lost=(sent - found).total(), doubled=(found - sent).total())


def _has_begun(phase: str, server: Server, db: str) -> bool:
    """A build's process has a lower priority. A writer has the lock open, and a scratch folder."""
    if phase == "scrobbling":
        return True
    for child in server.list_children():
        with suppress(psutil.Error):
            files = {file.path for file in child.open_files()}
            is_writing = f"{db}.lock" in files and Path(f"{db}.writing").exists()
            is_building = child.nice() > psutil.Process().nice() and db in files
            begun = {"building": is_building, "publishing": is_building and is_writing}
            if begun.get(phase, is_writing and not is_building):
                return True
    return False


def _run_round(
    db: str, members: Sequence[Member], phase: str, share: float, whole_group: bool
) -> list[str]:
    """Returns the failures that the server logged."""
    before = sum(member.acknowledged for member in members)
    with ThreadPoolExecutor() as pool, running(db) as server:
        senders = [pool.submit(member.send_until_cut_off, server.client) for member in members]
        wait_until(lambda: sum(member.acknowledged for member in members) > before, 0.01)
        wait_until(lambda: _has_begun(phase, server, db), 0.02)
        time.sleep(share * PHASES[phase])
        server.kill(whole_group)
        for sender in senders:
            sender.result()
    return [line for line in server.log if "failed" in line]


def run_trials(folder: Path, phases: Sequence[str], seed: int = 0) -> Counter[str]:
    """Kill a server once in each of these phases. Counts the writes, and all that went wrong."""
    db, chance = str(folder.resolve() / "graph.lbug"), random.Random(seed)
    with graphrec.open(db) as graph:
        graph.add(generated := community(users=30))
        for level in ("artist", "song"):
            graph.build("auto:lessons=0", level=level)
        # A member can mark only what several people have heard.
        heard = Counter(sorted(generated.artist_plays["artist"])).most_common(10)
        members = [Member(graph, name, seed, [key for key, _ in heard]) for name in MEMBERS]
    failures = []
    for number, phase in enumerate(phases):
        members[0].uploads_due += number % 10 == 0
        failures += _run_round(db, members, phase, chance.random(), chance.random() < 0.5)
        print(f"\r{number + 1} of {len(phases)} kills", end="", file=sys.stderr)
    with running(db) as server:
        for member in members:
            member.send_unanswered(server.client)
        wait_until(server.is_settled)
    print("", *failures, sep="\n", file=sys.stderr)
    outcome = Counter(acknowledged=sum(member.acknowledged for member in members))
    with graphrec.open(db, read_only=True) as graph:
        for member in members:
            outcome.update(member.compare(graph))
        outcome.update(damaged=len(graph.check().problems), failed_jobs=len(failures))
    return outcome


def main() -> None:
    """Print the counts, and fail unless all but the first are zero."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    phases = random.Random(options.seed).choices([*PHASES], (6, 8, 3, 3), k=options.kills)
    with tempfile.TemporaryDirectory() as folder:
        outcome = run_trials(Path(folder), phases, options.seed)
    print(f"killed while {dict(Counter(phases))}: {dict(outcome)}")
    sys.exit(outcome.total() != outcome["acknowledged"])


if __name__ == "__main__":
    main()
