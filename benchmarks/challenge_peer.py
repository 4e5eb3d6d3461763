"""The Challenge done with implicit, as briskly as we know how: TRAIN TEST THREADS gives mAP@500."""

import sys

import numpy as np
import polars as pl
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

N, NEIGHBOURS, BATCH = 500, 100, 2_000


def main(train_path: str, test_path: str, threads: str) -> None:
    ids = {name: pl.Categorical(pl.Categories(name)) for name in ("user", "song")}
    tables = [
        pl.scan_csv(path, separator="\t", has_header=False, schema=ids | {"plays": pl.Int32})
        .select("user", "song")
        .collect(engine="streaming")
        for path in (train_path, test_path)
    ]
    pairs = [tuple(table[name].to_physical().to_numpy() for name in ids) for table in tables]
    shape = tuple(1 + max(int(codes.max()) for codes in axis) for axis in zip(*pairs, strict=True))
    train, test = (csr_matrix((np.ones(len(pair[0])), pair), shape=shape) for pair in pairs)

    # A song is among its own neighbours here, so ask for one more.
    model = CosineRecommender(K=NEIGHBOURS + 1, num_threads=int(threads))
    model.fit(train, show_progress=False)

    testers, precisions = np.flatnonzero(np.diff(test.indptr)), []
    for users in np.split(testers, range(BATCH, len(testers), BATCH)):
        songs, scores = model.recommend(users, train[users], N=N)
        hidden, lines = test[users], np.arange(len(users))[:, None]
        hits = (hidden[lines, songs.clip(0)].toarray() > 0) & (scores > 0)
        sums = (hits * hits.cumsum(axis=1) / np.arange(1, N + 1)).sum(axis=1)
        precisions.append(sums / np.minimum(np.diff(hidden.indptr), N))
    print(np.concatenate(precisions).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
