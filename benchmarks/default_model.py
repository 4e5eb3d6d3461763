"""The default model's speed and memory, beside release 0.1.0 and implicit's ALS.

    python -m benchmarks.default_model [hetrec] [songs] [generated] [--store neo4j] [--folder PATH]

0.1.0 is taken from the git history, and needs scikit-learn. Each release loads a graph of its own.
On the two larger sets its `--all` is worked out from single lists, which is how it makes them.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import generate
from benchmarks.harness import GRAPHREC, SHARED_DATA, Run, hardware, print_table, run_child
from benchmarks.scale import empty_store
from benchmarks.serving import client, fetch, served

ROOT, RELEASE = Path(__file__).resolve().parents[1], "aa48581"
SETS = ("hetrec", "songs", "generated")
REQUESTS, WARM_UP = 330, 30

_SINGLE_LISTS = """
import sys, time, graphrec
with graphrec.open(sys.argv[1]) as graph:
    for user in sys.argv[3:]:
        for beta in 0, 0.3:
            start = time.perf_counter()
            graph.recommend(user, level=sys.argv[2], beta=beta)
            print(time.perf_counter() - start)
"""
_IN_THE_LIBRARY = """
import sys, time, graphrec
with graphrec.open(sys.argv[1]) as graph:
    graph.build(level=sys.argv[2])
    start = time.perf_counter()
    graph.build(level=sys.argv[2])
    built = time.perf_counter() - start
    graph.load(sys.argv[3])
    start = time.perf_counter()
    graph.build(level=sys.argv[2], refresh=True)
print(built, time.perf_counter() - start)
"""
_IMPLICIT = """
import sys, time, numpy, polars, scipy.sparse, threadpoolctl
from implicit.cpu.als import AlternatingLeastSquares
rows = polars.read_csv(sys.argv[1], infer_schema=False).drop("plays", "country", strict=False)
keys = rows.select("user", polars.concat_str(polars.exclude("user")).alias("item"))
pairs = keys.select(polars.all().rank("dense") - 1).to_numpy().T
plays = scipy.sparse.csr_matrix((numpy.ones(rows.height, "f4"), tuple(pairs)))
threadpoolctl.threadpool_limits(1, "blas")
model, start = AlternatingLeastSquares(128, 80, 20), time.perf_counter()
model.fit(plays, show_progress=False)
fitted = time.perf_counter()
model.recommend(numpy.arange(plays.shape[0]), plays)
print(fitted - start, time.perf_counter() - fitted)
"""


def unpack_release(folder: Path) -> Path:
    """The source of 0.1.0."""
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder / "release")
    return folder / "release"


def split_files(name: str, folder: Path) -> tuple[list[Path], Path, list[str]]:
    """The files to load, a further 1% of the listens, and the users."""
    source = SHARED_DATA / ("hetrec-split" if name == "hetrec" else "lfm2b-songs")
    listens, others = source / "train.csv", [source / "friends.csv", source / "tags.csv"]
    if name == "generated":
        listens = folder / "generated.csv"
        generate.write_listens(generate.challenge(100_000, 200_000, 5_000_000), listens)
    rows = pl.read_csv(listens, infer_schema=False)
    is_later = np.random.default_rng(0).random(rows.height) < 0.01
    rows.filter(~is_later).write_csv(first := folder / "first.csv")
    rows.filter(is_later).write_csv(later := folder / "later.csv")
    users = rows.filter(~is_later)["user"].unique().sort().to_list()
    return [first, *filter(Path.exists, others)], later, users


def time_requests(graphs: dict[str, tuple[str, dict]], users: Sequence[str], level: str) -> dict:
    """The p95 in seconds of each user's first request, and of two more with a slider moved."""
    asks = {
        "warm request, p95": "",
        "β moved, p95": "&beta=0.3",
        "discover moved, p95": "&discover=0.5",
    }
    seconds = {(job, release): [] for job in asks for release in graphs}
    with ExitStack() as stack:
        ports = {name: stack.enter_context(served(*graph))[0] for name, graph in graphs.items()}
        clients = {name: stack.enter_context(client(port)) for name, port in ports.items()}
        for user in users:
            for release, connection in clients.items():
                for job, slider in asks.items():
                    start = time.perf_counter()
                    fetch(connection, user, f"auto&level={level}{slider}")
                    seconds[job, release].append(time.perf_counter() - start)
    return {key: Run(np.percentile(each[WARM_UP:], 95), 0, 0, "") for key, each in seconds.items()}


def compare(name: str, folder: Path, sources: dict[str, Path], dbs: Sequence[str]) -> None:
    """Print each job's time in both releases."""
    files, later, users = split_files(name, folder)
    level = "artist" if name == "hetrec" else "song"
    asked, runs, graphs = random.Random(0).sample(users, REQUESTS), {}, {}
    for (release, source), db in zip(sources.items(), dbs, strict=True):
        kernels = folder / f"kernels-{release}"
        env = {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1", "NUMBA_CACHE_DIR": str(kernels)}
        graphs[release] = db, env

        def run(*arguments: str | Path, db: str = db, env: dict = env) -> Run:
            return run_child([*GRAPHREC, *arguments, "--db", db], env)

        run("load", *files)
        if not kernels.exists():
            runs["first list, compiling included", release] = run(
                "recommend", asked[0], "--level", level
            )
        runs["build", release] = run("build", "--level", level)
        runs["one list, a whole process", release] = run("recommend", asked[0], "--level", level)
        lists = run_child([sys.executable, "-c", _SINGLE_LISTS, db, level, *asked], env).output
        first, moved = np.array(lists.split(), float).reshape(-1, 2)[WARM_UP:].T
        if name == "hetrec" or source == ROOT:
            out = folder / f"{name}-{release}.csv"
            runs["recommend --all", release] = run(
                "recommend", "--all", "--out", out, "--level", level
            )
        else:
            runs["recommend --all", release] = Run(first.mean() * len(users), 0, 0, "")
        for job, seconds in ("warm list in Python, p95", first), ("β moved in Python, p95", moved):
            runs[job, release] = Run(np.percentile(seconds, 95), 0, 0, "")
    runs |= time_requests(graphs, asked, level)
    rows = []
    for job in dict.fromkeys(job for job, _ in runs):
        old, new = (runs[job, release] for release in sources)
        row = {
            "job": job,
            "0.1.0, s": old.seconds,
            "now, s": new.seconds,
            "×": old.seconds / new.seconds,
        }
        rows.append(row | {"0.1.0, GB": old.peak_gb or "", "now, GB": new.peak_gb or ""})
    if name == "hetrec" and Path(db).exists():
        script = [
            sys.executable,
            "-c",
            _IN_THE_LIBRARY,
            shutil.copy(db, folder / "copy"),
            level,
            later,
        ]
        built, refreshed = map(float, run_child(script, env).output.split())
        rows.append(
            {"job": "refresh in an open graph", "now, s": refreshed, "×": built / refreshed}
        )
    run("load", later)
    refresh = run("build", "--refresh", "--level", level)
    ratio = runs["build", "now"].seconds / refresh.seconds
    rows.append({"job": "refresh, beside the new build", "now, s": refresh.seconds, "×": ratio})
    if name != "generated":
        fit, lists = run_child([sys.executable, "-c", _IMPLICIT, files[0]]).output.split()
        rows += [
            {"job": "implicit's fit", "now, s": float(fit)},
            {"job": "its lists", "now, s": float(lists)},
        ]
    print_table(rows)


def main() -> None:
    """Compare the releases on the sets that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="*", help=f"any of {', '.join(SETS)}; by default all")
    parser.add_argument("--folder", type=Path, help="where to put its files, for the run")
    parser.add_argument("--store", choices=["embedded", "neo4j"], default="embedded")
    options = parser.parse_args()
    if unknown := set(options.data) - set(SETS):
        parser.error(f"no data set {min(unknown)!r}; choose from {', '.join(SETS)}")
    print(hardware())
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        sources = {"0.1.0": unpack_release(Path(folder)), "now": ROOT}
        for name in options.data or SETS:
            print(f"\n{name}\n")
            with ExitStack() as stores:
                start = partial(empty_store, options.store, Path(folder))
                compare(
                    name, Path(folder), sources, [stores.enter_context(start()) for _ in sources]
                )


if __name__ == "__main__":
    main()
