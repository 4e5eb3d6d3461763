"""Exact `geo` and `cf+geo` neighbours for all of Schedl et al.'s users, against their method.

    python -m benchmarks.geo [--scale 1]

The paper's method (POT on 100 draws a user) is timed on a sample of pairs among the 767 most
active users. The estimate favours it: each unordered pair counts once, fitting and drawing are
free, and it gains fully from every thread. Our time runs from the tables to the neighbours.
"""

import argparse

import numpy as np
import polars as pl

from benchmarks.generate import TWEETS, tweets
from benchmarks.harness import hardware, print_table, timed
from graphrec.data.dataset import Dataset
from graphrec.data.tables import Listening, table
from graphrec.geo.emd import draw, sampled_emd
from graphrec.models import parse
from graphrec.models.people import People, find_people
from graphrec.runtime.blocks import threads

PAPERS_USERS = 767
DRAWS = 100
SAMPLED_PAIRS = 1000
CHECKED_ROWS = 300
TARGET = 10


def generate_listens(scale: float) -> Listening:
    """Tables of located listens, at this share of the size of the paper's data."""
    sizes = {name: int(size * scale) for name, size in TWEETS.items()}
    listens = tweets(**sizes).rename({"artist_id": "artist"}).with_columns(plays=1)
    return Listening(
        users=table("users", listens.select(id="user").unique()),
        artists=table("artists", listens.select(id="artist").unique()),
        artist_plays=table("artist_plays", listens.group_by("user", "artist").agg(pl.sum("plays"))),
        listens=table("listens", listens),
    )


def time_papers_method(people: People, rng: np.random.Generator) -> float:
    """The mean time of the paper's sampled EMD, on pairs of the most active users."""
    active = np.argsort(-people.plays.sum(axis=1))[:PAPERS_USERS]
    points = [draw(people.mixtures[user], DRAWS, rng) for user in active]
    pairs = [rng.choice(len(points), 2, replace=False) for _ in range(SAMPLED_PAIRS)]
    seconds, _ = timed(lambda: [sampled_emd(points[u], points[v]) for u, v in pairs], repeats=2)
    return seconds / SAMPLED_PAIRS


def main() -> None:
    """Print the times, and stop if a pruned search differs from an unpruned one."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="of our data's size")
    listening = generate_listens(parser.parse_args().scale)
    rng = np.random.default_rng(0)
    people = find_people(Dataset(listening, "artist"))
    a_pair = time_papers_method(people, rng)
    paper = a_pair * PAPERS_USERS * (PAPERS_USERS - 1) / 2 / threads()
    print(hardware())
    print(f"Generated: {len(people.users):,} users, {listening.listens.height:,} located listens")
    print(f"The paper's method: {a_pair * 1e3:.2f} ms a pair, {paper:.0f} s for its 767 users\n")

    results, warm_up = [], Dataset(generate_listens(0.01), "artist")
    for name in ("geo", "cf+geo"):
        model = parse(f"{name}:neighbours=100")
        model.fit(warm_up)  # loads or compiles the kernels
        seconds, fitted = timed(lambda model=model: model.fit(Dataset(listening, "artist")))
        (found,) = fitted.user_edges.values()
        users = rng.permutation(len(people.users))[:CHECKED_ROWS]
        unpruned = model.measure.nearest_to(people, users, 100)
        differing = abs(found[users] - unpruned) > 1e-12 * unpruned
        if differing.nnz:
            raise SystemExit(f"{name}: {differing.nnz} neighbours differ from an unpruned search")
        results.append(
            {
                "model": name,
                "seconds": seconds,
                "paper's time / ours": paper / seconds,
                f"at least {TARGET}": "yes" if paper / seconds >= TARGET else "NO",
                "rows equal to unpruned": f"{len(users)} of {len(users)}",
            }
        )
    print_table(results)


if __name__ == "__main__":
    main()
