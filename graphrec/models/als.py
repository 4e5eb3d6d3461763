"""Implicit-feedback matrix factorisation (Hu, Koren and Volinsky 2008), fitted by `implicit`.

Only the items' factors are kept. Every user is folded in from their present profile.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Vocabulary
from graphrec.errors import GraphrecError
from graphrec.models.base import Fitted, Model, Ranked, Settings
from graphrec.models.item import PART
from graphrec.models.strength import strength_matrix, strengths
from graphrec.models.user_settings import Seed
from graphrec.models.view import Candidate, GraphView, Reason
from graphrec.similarity.ties import rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset

_EDGES_AN_ITEM = 20
_REASONS = 5
_NOISE = 1e-6  # a score below this says nothing


class MissingLibraryError(GraphrecError):
    """A model cannot be fitted on this machine. The message says what to install."""


class AlsSettings(Settings):
    factors: int = Field(default=128, ge=1, le=2048, description="numbers that describe an item")
    regularization: float = Field(default=80.0, gt=0, description="the penalty on their size")
    confidence: float = Field(
        default=20.0, ge=2, description="the weight of a heard item; others weigh 1"
    )
    iterations: int = Field(default=10, ge=1, le=200, description="passes over the data")
    seed: Seed = Field(default=0, description="seeds the first guess")


class Factors(NamedTuple):
    """Item factors, turned so that all unheard items and the penalty sum to the identity."""

    vectors: NDArray
    confidence: float

    def pulls(self, known: NDArray, liking: NDArray) -> NDArray:
        """The folded-in user is the sum of their items' vectors, each times its pull."""
        vectors, weights = self.vectors[known].astype(np.float64), self.confidence * liking
        if len(known) <= vectors.shape[1]:
            extra = np.maximum(weights - 1, 1e-3)
            return np.linalg.solve(vectors @ vectors.T + np.diag(1 / extra), weights / extra)
        system = (vectors.T * (weights - 1)) @ vectors + np.eye(vectors.shape[1])
        return weights - (weights - 1) * (vectors @ np.linalg.solve(system, weights @ vectors))


class Als(Model[AlsSettings]):
    settings_type = AlsSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "factors": (64, 128, 256),
            "regularization": (10, 40, 80, 160),
            "confidence": (5, 10, 20, 50, 100),
        }

    def fit(self, data: Dataset) -> Fitted:
        return Fitted(arrays={"factors": factorise(strength_matrix(data.plays), self.settings)})

    def build(self, data: Dataset) -> Fitted:
        fitted = self.fit(data)
        fitted.item_edges[PART] = _edges(data, fitted.arrays["factors"])
        fitted.arrays |= {"items": data.items.to_array(), "listeners": data.listeners}
        return fitted

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        from graphrec.runtime.threads import one_thread
        from graphrec.similarity.scoring import top_dense

        factors = Factors(fitted.arrays["factors"].astype(np.float64), self.settings.confidence)
        liked = strength_matrix(data.plays[rows])
        with one_thread():
            for row in range(len(rows)):
                span = slice(*liked.indptr[row : row + 2])
                liked.data[span] = factors.pulls(liked.indices[span], liked.data[span])
            scores = (liked @ factors.vectors) @ factors.vectors.T
        scores[scores < _NOISE] = -np.inf
        return Ranked(*top_dense(scores, data.excluded[rows], data.tie_rank, n))

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        items, listeners, vectors = view.load_arrays(_restore)
        known, liking = (
            items.rows(list(profile.plays)),
            strengths(np.array([*profile.plays.values()])),
        )
        known, liking = known[known >= 0], liking[known >= 0]
        pulled = vectors[known].T * Factors(vectors, self.settings.confidence).pulls(known, liking)
        scores = vectors @ pulled.sum(axis=1)
        excluded = items.rows(profile.excluded)
        scores[excluded[excluded >= 0]] = 0
        best = np.flatnonzero(scores >= _NOISE)
        waiting = best[np.lexsort((-listeners[best], -rounded(scores[best])))]

        names = view.names([items.ids[row] for row in known])
        best = waiting[:0]
        while len(best) < n and len(waiting):  # the arrays may outlive an item
            rows, waiting = np.split(waiting, [n - len(best)])
            names |= view.names([items.ids[row] for row in rows])
            best = np.append(best, rows[[items.ids[row] in names for row in rows]])
        found = []
        for row, shares in zip(best.tolist(), np.maximum(vectors[best] @ pulled, 0), strict=True):
            main = [at for at in np.argsort(-shares)[:_REASONS] if shares[at] > 0]
            shares *= scores[row] / shares[main].sum()
            causes = [(items.ids[known[at]], float(shares[at])) for at in main]
            because = [Reason(view.level, key, names[key], share) for key, share in causes]
            key = items.ids[row]
            found.append(
                Candidate(key, names[key], int(listeners[row]), scores[row].item(), because)
            )
        return found


def als_bytes(plays: csr_array, settings: AlsSettings) -> float:
    users, items = plays.shape
    return 4.0 * min(settings.factors, users, items) * (users + 3 * items) + 32.0 * plays.nnz


def import_solver() -> Any:
    """`implicit`'s ALS. Its wheels, alone among our libraries', need the system's OpenMP."""
    try:
        from implicit.cpu.als import AlternatingLeastSquares
    except ImportError as error:
        remedy = "Run `pip install --force-reinstall implicit`."
        if "libgomp" in str(error):
            remedy = "Install libgomp: `apt install libgomp1`, or `dnf install libgomp`."
        raise MissingLibraryError(
            f"ALS needs the `implicit` library, which cannot be loaded ({error}). {remedy}"
        ) from None
    return AlternatingLeastSquares


def factorise(liked: csr_array, settings: AlsSettings) -> NDArray:
    """The `vectors` of `Factors`."""
    from scipy.sparse import csr_matrix

    from graphrec.runtime import memory, progress
    from graphrec.runtime.blocks import threads
    from graphrec.runtime.threads import one_thread

    solver = import_solver()
    size = max(min(settings.factors, *liked.shape), 1)
    memory.require(als_bytes(liked, settings), "ALS", f"Try als:factors={max(size // 2, 1)}.")
    if not liked.nnz:
        return np.zeros((liked.shape[1], size), np.float32)
    # On a handful of users the full penalty would shrink every factor to nothing.
    penalty = min(settings.regularization, settings.confidence * liked.nnz**0.5 / 10)
    with one_thread(), progress.task("Fitting ALS", settings.iterations) as advance:
        model = solver(
            size,
            penalty,
            settings.confidence,
            iterations=settings.iterations,
            num_threads=threads(),
            random_state=settings.seed,
        )
        model.fit(csr_matrix(liked, dtype=np.float32), False, lambda *_: advance(1))
        factors = model.item_factors
        root = np.linalg.cholesky(factors.T @ factors + penalty * np.eye(size))
        return factors @ np.linalg.inv(root).T.astype(np.float32)


def unit_rows(vectors: NDArray) -> NDArray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]


def _edges(data: Dataset, vectors: NDArray) -> csr_array:
    """Among the items that share listeners with each, those whose factors point the same way."""
    from graphrec.similarity import nearest
    from graphrec.similarity.scoring import top_per_row

    edges, units = nearest(data.heard.T, 3 * _EDGES_AN_ITEM, shrink=10), unit_rows(vectors)
    for item, unit in enumerate(units):
        span = slice(*edges.indptr[item : item + 2])
        edges.data[span] = units[edges.indices[span]] @ unit
    return top_per_row(edges, _EDGES_AN_ITEM)


def _restore(arrays: Mapping[str, NDArray]) -> tuple[Vocabulary, NDArray, NDArray]:
    items = Vocabulary.from_array(arrays["items"])
    return items, arrays["listeners"], arrays["factors"].astype(np.float64)
