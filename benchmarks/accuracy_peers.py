"""The peers of benchmarks.accuracy, used as their own documentation shows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from benchmarks.harness import run_child
from graphrec.models import Fitted, Model, Settings
from graphrec.models.base import Ranked
from graphrec.runtime.blocks import threads
from graphrec.runtime.threads import one_thread
from graphrec.similarity.scoring import top_dense

_LENSKIT_EASE = """
import sys, time
import pandas
from lenskit.data import from_interactions_df
from lenskit.knn.ease import EASEScorer
pairs = pandas.read_csv(sys.argv[1]).iloc[:, :2].set_axis(["user_id", "item_id"], axis=1)
data = from_interactions_df(pairs)
start = time.perf_counter()
EASEScorer(regularization=100).train(data)
print(time.perf_counter() - start)
"""


class AlsPeerSettings(Settings):
    """The arguments of implicit's ALS that are tuned."""

    factors: int
    regularization: float
    alpha: float


class AlsPeer(Model[AlsPeerSettings]):
    """implicit's ALS on log(1 + plays), or on ones where the data has no counts."""

    name = "implicit-als"
    settings_type = AlsPeerSettings

    @classmethod
    def of(cls, **settings):
        """The peer with these settings, rounded so that its spec reads well."""
        return cls(**{key: round(value, 1) for key, value in settings.items()})

    def fit(self, data):
        weights = csr_matrix(data.plays, dtype=np.float32, copy=True)
        if weights.data.max() > 1:
            weights.data = np.log1p(weights.data)
        settings = self.settings.model_dump(exclude_unset=True)
        with one_thread():
            peer = AlternatingLeastSquares(**settings, num_threads=threads(), random_state=0)
            peer.fit(weights, show_progress=False)
        return Fitted(arrays={"of_users": peer.user_factors, "of_items": peer.item_factors})

    def score_block(self, data, fitted, rows, sizes, query):
        with one_thread():
            scores = fitted.arrays["of_users"][rows] @ fitted.arrays["of_items"].T
        return Ranked(*top_dense(scores, data.excluded[rows], data.tie_rank, max(sizes))).cut(sizes)

    def score(self, view, query):
        raise NotImplementedError("The peer scores users in blocks only.")


def lenskit_ease(folder: Path, python: str | None) -> list[dict[str, object]]:
    """A table row for one fit, without reading the file; none if LensKit is not installed."""
    python = python or sys.executable
    if subprocess.run([python, "-c", "import lenskit"], capture_output=True).returncode:
        print("LensKit is not installed, so its EASE is left out. See --lenskit-python.")
        return []
    run = run_child([python, "-c", _LENSKIT_EASE, folder / "train.csv"])
    seconds = float(run.output.split()[-1])
    return [{"job": "LensKit EASE, fit alone", "s": seconds, "peak GB": run.peak_gb}]
