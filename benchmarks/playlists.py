"""How well neighbours in a playlist fit together, against a shuffle of the same songs.

The graph holds half of HetRec's users and a generated library. The fit of two artists is the cosine
of their listeners among the other half, whom the graph never saw.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from itertools import combinations, pairwise
from math import sqrt
from pathlib import Path

import numpy as np
import polars as pl

import graphrec
from benchmarks.harness import SHARED_DATA, hardware, print_table
from graphrec.data.tables import Listening, table
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import read
from tests.audio_files import write_audio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED_DATA / "hetrec-lastfm")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--users", type=int, default=50)
    options = parser.parse_args()
    whole = merge(Listening(), read([options.data])).listening
    everyone = sorted(whole.users["id"], key=int)
    seen = pl.col("user").is_in(everyone[::2])
    plays = whole.artist_plays.join(whole.artists.select(artist="id", name="name"), "artist")
    audiences = defaultdict(set)
    for user, name in plays.filter(~seen).select("user", "name").rows():
        audiences[name].add(user)

    def fit(pairs: list[tuple[str, str]]) -> float:
        sets = [(audiences[one], audiences[other]) for one, other in pairs if one != other]
        return float(np.mean([len(a & b) / sqrt(max(len(a) * len(b), 1)) for a, b in sets]))

    with tempfile.TemporaryDirectory() as folder, graphrec.open(Path(folder, "g.lbug")) as graph:
        tables = {name: getattr(whole, name).filter(seen) for name in ("artist_plays", "taggings")}
        graph.add(whole.replace(**tables, friendships=table("friendships")))
        counts = plays.filter(seen).group_by("name").len().sort("len", "name", descending=True)
        for number, name in enumerate(counts["name"][:1500:2]):
            for song in range(3):
                write_audio(Path(folder, "music", f"{number}-{song}.mp3"), name, f"Song {song}")
        graph.library_scan(Path(folder, "music"))
        graph.build(options.model)
        start = time.process_time()
        reports = graph.playlist_all(everyone[::2][: options.users], model=options.model)
        seconds = (time.process_time() - start) / len(reports)

    lists = [[track.artist for track in report.tracks] for report in reports]
    ordered = np.array([fit(list(pairwise(artists))) for artists in lists])
    # A shuffle makes any two songs neighbours equally often.
    shuffled = np.array([fit(list(combinations(artists, 2))) for artists in lists])
    print(hardware())
    row = {"ordered": ordered.mean(), "shuffled": shuffled.mean()}
    row |= {"ratio": ordered.mean() / shuffled.mean(), "share better": (ordered > shuffled).mean()}
    print_table([row | {"CPU seconds a playlist": seconds}])


if __name__ == "__main__":
    main()
