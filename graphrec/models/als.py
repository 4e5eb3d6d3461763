"""Implicit-feedback matrix factorisation (Hu, Koren and Volinsky 2008), fitted by `implicit`.

Only the items' factors are kept. Every user is folded in from their present profile.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, csr_matrix

from graphrec import similarity
from graphrec.errors import GraphrecError
from graphrec.models.base import Model, Ranked, Seed, Settings
from graphrec.models.fitted import ITEM_EDGES, Arrays, Fitted, take_row
from graphrec.models.query import Query
from graphrec.models.strength import strength_matrix, strengths
from graphrec.models.view import Candidate, GraphView
from graphrec.results import Reason
from graphrec.runtime import memory, progress
from graphrec.runtime.blocks import threads
from graphrec.runtime.threads import one_thread

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

_EDGES_AN_ITEM = 20
_REASONS = 5
_NOISE = 1e-6  # a score below this says nothing


class MissingLibraryError(GraphrecError):
    """A model cannot be fitted on this machine. The message says what to install."""


class AlsSettings(Settings):
    """The settings of `als`."""

    factors: int = Field(default=128, ge=1, le=2048, description="numbers that describe an item")
    regularization: float = Field(default=80.0, gt=0, description="the penalty on their size")
    confidence: float = Field(
        default=20.0, ge=2, description="the weight of a heard item; others weigh 1"
    )
    iterations: int = Field(default=10, ge=1, le=200, description="passes over the data")
    seed: Seed = Field(default=0, description="seeds the first guess")


class Factors(NamedTuple):
    """Item factors Y, whitened so that YᵀY + λI is the identity."""

    vectors: NDArray
    confidence: float

    def fold_in(self, known: NDArray, liking: NDArray) -> NDArray:
        """A weight for each known item. The user's vector is the weighted sum of theirs."""
        vectors, weights = self.vectors[known].astype(np.float64), self.confidence * liking
        if len(known) <= vectors.shape[1]:
            extra = np.maximum(weights - 1, 1e-3)
            return np.linalg.solve(vectors @ vectors.T + np.diag(1 / extra), weights / extra)
        system = (vectors.T * (weights - 1)) @ vectors + np.eye(vectors.shape[1])
        return weights - (weights - 1) * (vectors @ np.linalg.solve(system, weights @ vectors))


class Als(Model[AlsSettings]):
    """An item scores the product of its factors with the user's."""

    settings_type = AlsSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "factors": (64, 128, 256),
            "regularization": (10, 40, 80, 160),
            "confidence": (5, 10, 20, 50, 100),
        }

    def fit(self, data: Dataset) -> Fitted:
        vectors = factorise(strength_matrix(data.plays), self.settings)
        if data.test_users is not None:
            return Fitted(arrays={"factors": vectors})
        # Only `similar` follows the edges.
        arrays = {"factors": vectors, "components": _find_components(data.heard)}
        return Fitted(item_edges={ITEM_EDGES: _edges(data, vectors)}, arrays=arrays)

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        vectors, items, plays = view.load_arrays(_read_factors), view.items, query.profile.plays
        known, liking = items.rows([*plays]), strengths(np.array([*plays.values()]))
        known, liking = known[known >= 0], liking[known >= 0]
        weights = Factors(vectors, self.settings.confidence).fold_in(known, liking)
        by_known = vectors[known].T * weights
        scores = vectors @ by_known.sum(axis=1)
        if (components := view.arrays.get("components")) is not None:
            # Where no chain of listeners leads, a score is a remnant of the first guess.
            linked = np.zeros(components.max(initial=0) + 1, bool)
            linked[components[known]] = True
            scores *= linked[components]
        found = view.top_items(np.where(scores >= _NOISE, scores, 0), query)
        for item in found:
            shares = np.maximum(vectors[items.row[item.id]] @ by_known, 0)
            main = [at for at in np.argsort(-shares)[:_REASONS] if shares[at] > 0]
            shares *= item.score / shares[main].sum()
            item.because = [
                Reason(view.level, items.ids[known[at]], "", float(shares[at])) for at in main
            ]
        return found

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        factors = Factors(fitted.arrays["factors"].astype(np.float64), self.settings.confidence)
        liked = strength_matrix(data.plays[rows])
        with one_thread():
            for row in range(len(rows)):
                known, liking = take_row(liked, row)
                liking[:] = factors.fold_in(known, liking)
            scores = (liked @ factors.vectors) @ factors.vectors.T
        scores[scores < _NOISE] = -np.inf
        best = similarity.top_dense(scores, data.excluded[rows], data.tie_rank, max(sizes))
        return Ranked(*best).cut(sizes)


def als_bytes(plays: csr_array, settings: AlsSettings) -> float:
    """About how much memory `factorise` needs for these plays."""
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
    """The `vectors` of `Factors`, from a users × items matrix of strengths."""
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
    """Each row at length 1."""
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]


def _edges(data: Dataset, vectors: NDArray) -> csr_array:
    """Among the items that share listeners with each, those whose factors point the same way."""
    edges = similarity.nearest(data.heard.T, 3 * _EDGES_AN_ITEM, shrink=10)
    units = unit_rows(vectors)
    for item, unit in enumerate(units):
        span = slice(*edges.indptr[item : item + 2])
        edges.data[span] = units[edges.indices[span]] @ unit
    return similarity.top_per_row(edges, _EDGES_AN_ITEM)


def _find_components(heard: csr_array) -> NDArray:
    """A number for each item, which is equal for those that a chain of listeners links."""
    from scipy.sparse.csgraph import connected_components  # a list starts sooner without it

    users, items = heard.shape
    starts = np.append(np.zeros(items, heard.indptr.dtype), heard.indptr)
    both = csr_array((heard.data, heard.indices, starts), shape=(items + users,) * 2)
    return connected_components(both, directed=False)[1][:items]


def _read_factors(arrays: Arrays) -> NDArray:
    return arrays["factors"].astype(np.float64)
