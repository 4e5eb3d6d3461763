"""Exact cosine top-100: `graphrec.similarity.nearest` beside three peers, on the same threads.

    python -m benchmarks.nearest [--scale 0.2] [--repeats 3] [--counts]

Each library gets the same matrix in the form that it prefers, and is timed until it has returned
a sparse matrix. A small call first loads or compiles its code.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
import similaripy
from implicit.nearest_neighbours import all_pairs_knn
from scipy.sparse import csr_array, csr_matrix
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

from benchmarks.generate import challenge
from benchmarks.harness import SHARED_DATA, hardware, print_table, timed
from graphrec.runtime.blocks import threads
from graphrec.similarity import nearest

K = 100
TOLERANCE = 1e-4  # two of the peers sum in float32
REAL_SETS = ["hetrec-split", "msd-split", "gowalla"]


# The peers count a row among its own neighbours, so they are asked for one more.
def with_similaripy(matrix: csr_array) -> csr_array:
    """Each row's nearest by cosine, from similaripy."""
    return similaripy.cosine(
        matrix, k=K + 1, verbose=False, format_output="csr", num_threads=threads()
    )


def with_sparse_dot_topn(matrix: csr_array) -> csr_matrix:
    """Each row's nearest by cosine, from sparse_dot_topn."""
    unit = normalize(csr_matrix(matrix))
    return sp_matmul_topn(unit, unit.T.tocsr(), K + 1, n_threads=threads())


def with_implicit(matrix: csr_array) -> csr_matrix:
    """Each row's nearest by cosine, from implicit."""
    unit = normalize(csr_matrix(matrix, dtype=np.float64))
    return all_pairs_knn(unit.T.tocsr(), K + 1, num_threads=threads(), show_progress=False)


PEERS: dict[str, Callable] = {
    "similaripy": with_similaripy,
    "sparse_dot_topn": with_sparse_dot_topn,
    "implicit": with_implicit,
}


def check_agreement(matrix: csr_array, ours: csr_array, theirs: csr_matrix, peer: str) -> None:
    """Libraries break ties differently, so compare each row's scores, and ours with the formula."""
    theirs = csr_array(theirs)
    unit = normalize(matrix.astype(np.float64))
    for row in np.random.default_rng(0).permutation(matrix.shape[0])[:2_000]:
        mine, other = (slice(m.indptr[row], m.indptr[row + 1]) for m in (ours, theirs))
        others = theirs.data[other][(theirs.indices[other] != row) & (theirs.data[other] > 0)]
        cosines = unit[ours.indices[mine]] @ unit[[row]].toarray()[0]
        for found, expected in (
            (np.sort(ours.data[mine]), np.sort(others)[-K:]),
            (ours.data[mine], cosines),
        ):
            if len(found) != len(expected) or not np.allclose(found, expected, rtol=TOLERANCE):
                raise SystemExit(f"Row {row}: graphrec, {peer} and the formula do not agree.")


def compare(matrix: csr_array, repeats: int) -> dict[str, float]:
    """Each library's seconds on this matrix, once their answers are known to agree."""
    matrix = matrix.astype(np.float32)
    # The longest rows need a kernel of their own.
    nearest(matrix, K, rows=np.argsort(np.diff(matrix.indptr))[[0, -1]])
    our_seconds, ours = timed(partial(nearest, matrix, K), repeats)
    seconds = {}
    for name, peer in PEERS.items():
        peer(matrix[:200])
        seconds[name], theirs = timed(partial(peer, matrix), repeats)
        check_agreement(matrix, ours, theirs, name)
    figures = {f"{name} (s)": taken for name, taken in {"graphrec": our_seconds, **seconds}.items()}
    return figures | {"× the fastest peer": min(seconds.values()) / our_seconds}


def data_sets(scale: float) -> Iterator[tuple[str, csr_array]]:
    """The name and plays of the generated set, then of each real set that is present."""
    yield "generated", challenge(*(int(size * scale) for size in (110_000, 200_000, 4_500_000)))
    for name in REAL_SETS:
        if not (path := SHARED_DATA / name / "train.csv").exists():
            print(f"Left out {name}: {path} is missing.")
            continue
        table = pl.read_csv(path)
        user, item = (table[:, column].rank("dense").to_numpy() - 1 for column in (0, 1))
        plays = table["plays"].to_numpy() if "plays" in table else np.ones(len(table))
        yield name, csr_array((plays, (user.astype(np.int32), item.astype(np.int32))))


def main() -> None:
    """Print a row of times for the users and for the items of each set."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="size of the generated set")
    parser.add_argument("--repeats", type=int, default=1, help="keep the best of this many runs")
    parser.add_argument("--counts", action="store_true", help="use play counts instead of ones")
    options = parser.parse_args()
    print(hardware())
    rows = []
    for name, plays in data_sets(options.scale):
        if not options.counts:
            plays.data[:] = 1
        for kind, matrix in (("users", plays), ("items", plays.T.tocsr())):
            size = {"data": name, "rows": f"{matrix.shape[0]:,} {kind}", "pairs": f"{plays.nnz:,}"}
            rows.append(size | compare(matrix, options.repeats))
    print_table(rows)
    print("The answers agree.")


if __name__ == "__main__":
    main()
