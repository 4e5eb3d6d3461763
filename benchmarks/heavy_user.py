"""What one very large user costs: each job's CPU time beside the same graph without them.

python -m benchmarks.heavy_user [--items 40000 200000] [--models auto item]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import graphrec
from benchmarks.harness import hardware, print_table
from graphrec.evaluation import evaluate

MODELS = ("auto", "user", "item", "ease", "rp3beta", "als", "tags", "friends", "cf+geo")
USERS, ITEMS_EACH, CATALOGUE = 100, 50, 3000


def write_crowd(folder: Path, items: int, friends: int, places: int) -> None:
    """Ordinary users, and `big`, who is the friend of `u0` and has so many of each."""
    random = np.random.default_rng(0)
    chances = 1 / np.arange(10, CATALOGUE + 10)
    heard = {
        f"u{user}": random.choice(CATALOGUE, ITEMS_EACH, replace=False, p=chances / chances.sum())
        for user in range(USERS)
    }
    heard["big"] = np.arange(items)
    listens = []
    for user, artists in heard.items():
        points = random.uniform(0, 9, (places if user == "big" else 1, 2)) + np.array([45, 5])
        latitude, longitude = points[np.arange(len(artists)) % len(points)].T
        plays = random.integers(1, 99, len(artists))
        columns = {"artist_id": artists, "plays": plays, "latitude": latitude}
        listens.append(pl.DataFrame({"user": user, **columns, "longitude": longitude}))
    pl.concat(listens).write_csv(folder / "listens.csv")
    pairs = [(f"u{user}", f"u{(user + 1) % USERS}") for user in range(USERS)]
    pairs += [("big", f"u{user}") for user in range(friends)]
    pl.DataFrame(pairs, ["user", "friend"], orient="row").write_csv(folder / "friends.csv")
    tagged = np.arange(max(items, CATALOGUE))
    pl.DataFrame({"artist_id": tagged, "tag": tagged % 40}).write_csv(folder / "tags.csv")


def cpu_seconds(job: Callable[[], object], repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        seconds.append(time.process_time() - start)
    return min(seconds)


def measure(model: str, items: int, friends: int, places: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch, graphrec.open(scratch) as graph:
        (folder := Path(scratch) / "crowd").mkdir()
        write_crowd(folder, items, friends, places)
        graph.load(folder)
        beta = 0.3 if graph.model(model, "artist").takes_beta else 0
        return {
            "build": cpu_seconds(lambda: graph.build(model)),
            "evaluate": cpu_seconds(lambda: evaluate(graph, model, protocol="halves")),
            "first list": cpu_seconds(lambda: graph.recommend("big", model=model, beta=beta)),
            "own list": cpu_seconds(lambda: graph.recommend("big", model=model, beta=beta), 3),
            "friend's list": cpu_seconds(lambda: graph.recommend("u0", model=model, beta=beta), 3),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--items", nargs="+", type=int, default=[40_000, 200_000])
    parser.add_argument("--friends", type=int, default=1)
    parser.add_argument("--places", type=int, default=1)
    given = parser.parse_args()
    print(hardware())
    rows = []
    for model in given.models:
        measure(model, ITEMS_EACH, 1, 1)  # pays for imports and compiling
        plain = measure(model, ITEMS_EACH, 1, 1)
        rows.append({"model": model, "items": ITEMS_EACH} | plain)
        for items in given.items:
            heavy = measure(model, items, given.friends, given.places)
            ratios = {job: f"{seconds / plain[job]:.1f}×" for job, seconds in heavy.items()}
            rows.append({"model": model, "items": items} | ratios)
    print_table(rows)


if __name__ == "__main__":
    main()
