"""Acknowledging scrobbles against a bare handler, and members' lists through a rebuild.

    python -m benchmarks.scrobbling [--small GRAPH] [--large GRAPH] [--singles 2000] [--batches 100]

A GRAPH is `hetrec`, a number of generated users, or the path of a graph, which is copied. The
server is `graphrec serve`, which folds and builds meanwhile. Each body goes to it and to the bare
handler in turn, from one client, and both sync SQLite's log before they answer. The bare handler
takes the JSON and inserts it as one row. `unparsed` does not even read it, and shows the floor.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count, islice
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

import numpy as np
import uvicorn
from fastapi import FastAPI, Request

import graphrec
from benchmarks import generate
from benchmarks.harness import GRAPHREC, SHARED_DATA, hardware, print_table, run_child
from benchmarks.serving import client, served
from graphrec.data.events import Settings
from graphrec.store.inbox import members, secrets
from graphrec.web.guard import COOKIE
from graphrec.web.server import open_socket

TARGETS = {1: 2.0, 1000: 3.0}  # by the listens in a body
TARGET_P95 = 2.0
MEMBERS = 30
WARM_UP = 5
PAIRS_A_USER = 50
LONGEST_WAIT = 900


class Member(NamedTuple):
    """The headers of a member's player, and of their browser."""

    player: dict[str, str]
    browser: dict[str, str]


def prepare(graph: str, model: str, db: Path) -> tuple[list[Member], list[str]]:
    """Make the graph at `db`. Returns some of its users as members, and some artists' names."""
    if graph == "hetrec" or graph.isdigit():
        source = SHARED_DATA / "hetrec-lastfm"
        if graph.isdigit():
            users, source = int(graph), db.with_suffix(".csv")
            plays = generate.challenge(users, 2 * users, PAIRS_A_USER * users)
            generate.write_listens(plays, source, "artist_id")
        run_child([*GRAPHREC, "load", source, "--db", db])
        run_child([*GRAPHREC, "build", "-m", model, "--db", db])
    else:
        shutil.copy(graph, db)
    with graphrec.open(db) as opened:
        query = "MATCH (n:{}) RETURN {} AS text ORDER BY text LIMIT {}"
        users, artists = (
            [row["text"] for row in opened.cypher(query.format(*blanks))]
            for blanks in (("User", "n.id", MEMBERS), ("Artist", "coalesce(n.name, n.id)", 2000))
        )
        inbox, found = opened.store.inbox, []
        for user in users:
            members.add_member(inbox, user, Settings())
            token, session = (secrets.issue(inbox, kind, user) for kind in ("token", "session"))
            player = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
            found.append(Member(player, {"Cookie": f"{COOKIE}={session}"}))
    return found, artists


def make_bodies(artists: Sequence[str], size: int, seed: int) -> Iterator[bytes]:
    """Generated submissions, with the fields that a tagged library gives."""
    chance, clock = random.Random(seed), count(1_300_000_000 + 10**6 * seed, 20)

    def make_listen() -> dict:
        artist, title = chance.choice(artists), f"Generated song {chance.randrange(20)}"
        more = {
            "submission_client": "benchmark",
            "tracknumber": chance.randrange(1, 13),
            "duration_ms": chance.randrange(120_000, 400_000),
            "artist_mbids": [str(uuid5(NAMESPACE_URL, artist))],
            "recording_mbid": str(uuid5(NAMESPACE_URL, artist + title)),
        }
        names = {"artist_name": artist, "track_name": title, "release_name": "Generated album"}
        return {"listened_at": next(clock), "track_metadata": names | {"additional_info": more}}

    while True:
        payload = [make_listen() for _ in range(size)]
        kind = "single" if size == 1 else "import"
        yield json.dumps({"listen_type": kind, "payload": payload}).encode()


def serve_bare(path: Path, parent: Connection) -> None:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bodies (body BLOB)"
    )
    app = FastAPI()

    @app.post("/bare")
    async def bare(request: Request, body: dict) -> dict[str, str]:
        return await unparsed(request)

    @app.post("/unparsed")
    async def unparsed(request: Request) -> dict[str, str]:
        database.execute("INSERT INTO bodies VALUES (?)", [await request.body()])
        return {"status": "ok"}

    with open_socket("127.0.0.1", 0) as listener:
        parent.send(listener.getsockname()[1])
        config = uvicorn.Config(app, http="h11", loop="asyncio", log_level="warning")
        uvicorn.Server(config).run([listener])


@contextmanager
def served_bare(path: Path) -> Iterator[int]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve_bare, args=(path, theirs))
    process.start()
    try:
        yield ours.recv()
    finally:
        process.terminate()
        process.join()


def ask(
    connection: HTTPConnection, path: str, headers: dict[str, str], body: bytes | None = None
) -> tuple[float, bytes]:
    """The milliseconds that an answer took, and the answer."""
    start = time.perf_counter()
    connection.request("POST" if body else "GET", path, body, headers)
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise HTTPException(f"{path}: {response.status}: {answer.decode()}")
    return 1000 * (time.perf_counter() - start), answer


def acknowledge(
    ports: tuple[int, int], people: Sequence[Member], bodies: Sequence[bytes], size: int
) -> dict[str, float]:
    with client(ports[0]) as ours, client(ports[1]) as bare:
        ways = [(ours, "/1/submit-listens"), (bare, "/bare"), (bare, "/unparsed")]
        times = np.empty((len(bodies), len(ways)))
        for turn, body in enumerate(bodies):
            headers = people[turn % len(people)].player
            for way in random.Random(turn).sample(range(len(ways)), len(ways)):
                times[turn, way] = ask(*ways[way], headers, body)[0]
    medians = np.median(times := times[WARM_UP:], axis=0).tolist()
    return {
        **dict(zip(("median ms", "bare ms", "unparsed ms"), medians, strict=True)),
        "ratio": medians[0] / medians[1],
        "target": TARGETS[size],
        "listens a second": float(1000 * size / times[:, 0].mean()),
    }


def read_health(port: int) -> dict:
    with client(port) as connection:
        return json.loads(ask(connection, "/api/health", {})[1])


def wait_until_idle(port: int) -> None:
    """Until nothing waits, and the graph has stayed the same for longer than upkeep pauses."""
    start, revision, since = time.monotonic(), None, 0.0
    while (now := time.monotonic()) < start + LONGEST_WAIT:
        health = read_health(port)
        if health["revision"] != revision or any(health["backlog"].values()):
            revision, since = health["revision"], now
        elif now - since > 12:
            return
        time.sleep(1)
    raise SystemExit("The server never came to rest.")


def through_a_rebuild(
    port: int, people: Sequence[Member], artists: Sequence[str], seconds: float, pause: float
) -> bool:
    """Every member scrobbles after each `pause`, until the server has rebuilt a model by itself."""
    failures, done = list[str](), Event()

    def try_asking(connection: HTTPConnection, *request: object) -> float:
        try:
            return ask(connection, *request)[0]
        except (HTTPException, OSError) as error:
            failures.append(str(error))
            connection.close()
            return float("nan")

    def time_lists(until: float) -> list[float]:
        chance, times = random.Random(until), []
        with client(port) as connection:
            while time.monotonic() < until:
                browser = chance.choice(people).browser
                times.append(try_asking(connection, "/api/me/recommendations", browser))
                time.sleep(0.02)
        return times

    def keep_scrobbling(seed: int) -> int:
        bodies, sent, chance = make_bodies(artists, 1, seed), 0, random.Random(seed)
        while not done.wait(chance.uniform(0, 2 * pause)):
            with client(port) as connection:
                try_asking(connection, "/1/submit-listens", people[seed].player, next(bodies))
            sent += 1
        return sent

    def has_rebuilt(since: float) -> bool:
        ages = (one["age"] for one in read_health(port)["models"] if one["level"] == "artist")
        return any(age + 1 < time.monotonic() - since for age in ages)

    wait_until_idle(port)
    time_lists(time.monotonic() + 2)
    idle, busy, start = time_lists(time.monotonic() + seconds), [], time.monotonic()
    with ThreadPoolExecutor(len(people)) as pool:
        sending = pool.map(keep_scrobbling, range(len(people)))
        try:
            while not (busy and has_rebuilt(start)) and time.monotonic() < start + LONGEST_WAIT:
                busy += time_lists(time.monotonic() + (2 if busy else seconds))
            busy += time_lists(time.monotonic() + 2)  # the first lists from the new build
        finally:
            done.set()
    p95, rebuilt = [float(np.nanpercentile(ms, 95)) for ms in (idle, busy)], has_rebuilt(start)
    row = {"members": len(people), "scrobbles": sum(sending), "lists": len(busy)}
    row |= {"seconds": time.monotonic() - start, "rebuilt": rebuilt, "failed": len(failures)}
    row |= {"idle p95 ms": p95[0], "busy p95 ms": p95[1], "ratio": p95[1] / p95[0]}
    print_table([row | {"target": TARGET_P95}])
    for failure, times in Counter(failures).most_common(5):
        print(f"{times} times: {failure}")
    return rebuilt and not failures and p95[1] <= TARGET_P95 * p95[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", default="hetrec", help="it also serves the lists")
    parser.add_argument("--large", default="100000", help="an empty text skips it")
    parser.add_argument("--model", default="auto", help="what is built on a new graph")
    parser.add_argument("--singles", type=int, default=2000)
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=30, help="of lists; 0 skips them")
    parser.add_argument("--pause", type=float, default=3, help="between one member's scrobbles")
    options = parser.parse_args()

    print(hardware())
    rows, met = [], True
    for number, graph in enumerate(filter(None, [options.small, options.large])):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            people, artists = prepare(graph, options.model, db := folder / "graph.lbug")
            port, _ = stack.enter_context(served(db))
            if options.seconds and not number:
                met &= through_a_rebuild(port, people, artists, options.seconds, options.pause)
                print()
            ports = port, stack.enter_context(served_bare(folder / "bare.sqlite"))
            for size, amount in ((1, options.singles), (1000, options.batches)):
                bodies = [*islice(make_bodies(artists, size, MEMBERS + size % 7), WARM_UP + amount)]
                figures = acknowledge(ports, people, bodies, size)
                rows.append({"graph": graph, "listens a body": size, **figures})
                met &= figures["ratio"] <= TARGETS[size]
    print_table(rows)
    if not met:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
