"""Load, build, recommend and add one export, at 10K and at 100K generated users.

python -m benchmarks.scale [--store embedded|neo4j] [--users 100000] [--models auto user]

Neo4j is started for the run, through scripts/neo4j-local. Its own memory is not in the peaks.
"""

import argparse
import json
import os
import random
import secrets
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

import graphrec
from benchmarks import generate
from benchmarks.harness import GRAPHREC, hardware, print_table, run_child
from tests.neo4j_server import local_neo4j

PAIRS_A_USER, SONGS_A_USER = 50, 2
REQUESTS = 300
PASSWORD = secrets.token_hex(12)


@contextmanager
def empty_store(store: str, folder: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        if store == "embedded":
            yield str(Path(home, "graph"))
            return
        memory = ("--heap", "2g", "--page-cache", "3g")
        with local_neo4j(Path(home), PASSWORD, memory, java_options="") as server:
            os.environ.update(NEO4J_USERNAME=server.username, NEO4J_PASSWORD=server.password)
            yield server.uri


def warm_p95(dbs: dict[int, str], model: str) -> list[float]:
    """In milliseconds for each graph, over different users. The graphs take turns."""
    seconds: dict[int, list[float]] = {users: [] for users in dbs}
    asked = {users: random.Random(0).sample(range(users), 2 * REQUESTS) for users in dbs}
    with ExitStack() as stack:
        graphs = {
            n: stack.enter_context(graphrec.open(db, read_only=True)) for n, db in dbs.items()
        }
        for turn in range(2 * REQUESTS):
            for users, graph in graphs.items():
                start = time.perf_counter()
                graph.recommend(str(asked[users][turn]), model=model)
                seconds[users].append(time.perf_counter() - start)
    return [1000 * statistics.quantiles(each[REQUESTS:], n=20)[-1] for each in seconds.values()]


def write_export(listens: Path, path: Path) -> None:
    """One person's 10,000 timed plays of the 1,000 songs in some rows of the crowd's."""
    songs = pl.read_csv(listens, n_rows=20_000)["song_id"].unique(maintain_order=True)[:1000]
    plays = pl.DataFrame({"song_id": songs.sample(10_000, with_replacement=True, seed=0)})
    plays.with_columns(time=1_700_000_000 + 300 * pl.int_range(pl.len())).write_csv(path)


def measure(store: str, db: str, users: int, models: list[str], folder: Path) -> dict[str, float]:
    listens, export = folder / "listens.csv", folder / "export.csv"
    plays = generate.challenge(users, SONGS_A_USER * users, PAIRS_A_USER * users)
    generate.write_listens(plays, listens)
    write_export(listens, export)
    figures: dict[str, float] = {}

    def record(name: str, command: list) -> str:
        run = run_child(command)
        figures[f"{name}, s"], figures[f"{name}, GB"] = run.seconds, run.peak_gb
        print(f"{users:,} users, {name}: {run.seconds:.1f} s, {run.peak_gb:.2f} GB", flush=True)
        return run.output

    with empty_store(store, folder) as other_db:
        record("bare write", [GRAPHREC[0], "-m", "benchmarks.bare", listens, other_db])

    def command(name: str, *arguments: object) -> str:
        return record(name, [*GRAPHREC, *arguments, "--db", db])

    model, *others = models
    assert json.loads(command("load", "load", listens, "--json"))["stored"] == plays.nnz
    command("build", "build", "-m", model)
    command("recommend", "recommend", "7", "-m", model)
    command("add an export", "load", export, "--user", "me")
    found = json.loads(command("their list", "recommend", "me", "-m", model, "--json"))
    assert len(found) == 10 and not found[0]["fallback"]
    for other in others:
        command(f"build {other}", "build", "-m", other)
    # `popular` has no similarity work, which leaves reading, splitting and scoring.
    record("evaluate", [*GRAPHREC, "evaluate", listens, "-m", "popular", "--protocol", "halves"])
    figures["load ÷ bare write"] = figures["load, s"] / figures["bare write, s"]
    added = figures["add an export, s"] + figures["their list, s"]
    figures["export and list ÷ build"] = added / figures["build, s"]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["embedded", "neo4j"], default="embedded")
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--models", nargs="+", default=["auto", "user"])
    options = parser.parse_args()
    sizes = options.users // 10, options.users
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        dbs = {users: stack.enter_context(empty_store(options.store, folder)) for users in sizes}
        small, large = (measure(options.store, dbs[n], n, options.models, folder) for n in sizes)
        for model in options.models:
            name = f"warm {model} p95, ms"
            small[name], large[name] = warm_p95(dbs, model)
    print(hardware())
    print_table(
        [
            {
                options.store: name,
                f"{sizes[0]:,} users": small[name],
                f"{sizes[1]:,} users": large[name],
                "ratio": large[name] / small[name],
            }
            for name in small
        ]
    )


if __name__ == "__main__":
    main()
