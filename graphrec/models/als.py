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

_EDGES_PER_ITEM = 20
_REASONS = 5
_NOISE = 1e-6  # scores below this are rounding error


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
    """Item factors Y, whitened so that YᵀY + λI is the identity. Both may stack several fits."""

    vectors: NDArray
    confidence: float | NDArray

    def fold_in(self, known: NDArray, strength: NDArray) -> NDArray:
        """Solve for a user's factors, as weights on the factors of their `known` items.

        It solves the smaller of two equivalent systems: items × items, or factors × factors.
        `known` and `strength` may have a row for each of several users.
        """
        vectors = self.vectors.take(known, axis=-2)
        weights = np.multiply.outer(self.confidence, strength)[..., None]
        extra, size = np.maximum(weights - 1, 1e-3), vectors.shape[-1]
        if known.shape[-1] <= size:
            system = (vectors @ vectors.mT).astype(np.float64)
            np.einsum("...ii->...i", system)[:] += 1 / extra[..., 0]
            return np.linalg.solve(system, weights / extra)[..., 0]
        vectors = vectors.astype(np.float64)
        system = (vectors * extra).mT @ vectors + np.eye(size)
        return (weights - extra * (vectors @ np.linalg.solve(system, vectors.mT @ weights)))[..., 0]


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
        vectors, _ = factorise(strength_matrix(data.plays), self.settings, threads())
        if data.test_users is not None:
            return Fitted(arrays={"factors": vectors})
        # A build also stores edges, which only `similar` follows.
        arrays = {"factors": vectors, "components": _find_components(data.heard)}
        return Fitted(item_edges={ITEM_EDGES: _link_items(data, vectors)}, arrays=arrays)

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        vectors, items, plays = view.load_arrays(_read_factors), view.items, query.profile.plays
        known, strength = items.rows([*plays]), strengths(np.array([*plays.values()]))
        known, strength = known[known >= 0], strength[known >= 0]
        weights = Factors(vectors, self.settings.confidence).fold_in(known, strength)
        by_known = vectors[known].T * weights
        scores = vectors @ by_known.sum(axis=1)
        if (components := view.arrays.get("components")) is not None:
            # Outside the user's connected components, a score is only initialisation noise.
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
        user_items = strength_matrix(data.plays[rows])
        with one_thread():
            for row in range(len(rows)):
                known, strength = take_row(user_items, row)
                strength[:] = factors.fold_in(known, strength)
            scores = (user_items @ factors.vectors) @ factors.vectors.T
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


def factorise(user_items: csr_array, settings: AlsSettings, cores: int) -> tuple[NDArray, NDArray]:
    """From users × items strengths: the `vectors` of `Factors`, and the root that whitened them."""
    solver = import_solver()
    size = max(min(settings.factors, *user_items.shape), 1)
    memory.require(als_bytes(user_items, settings), "ALS", f"Try als:factors={max(size // 2, 1)}.")
    if not user_items.nnz:
        return np.zeros((user_items.shape[1], size), np.float32), np.eye(size)
    # On a handful of users the full penalty would shrink every factor to nothing.
    penalty = min(settings.regularization, settings.confidence * user_items.nnz**0.5 / 10)
    with one_thread(), progress.task("Fitting ALS", settings.iterations) as advance:
        model = solver(
            size,
            penalty,
            settings.confidence,
            iterations=settings.iterations,
            num_threads=cores,
            random_state=settings.seed,
        )
        model.fit(csr_matrix(user_items, dtype=np.float32), False, lambda *_: advance(1))
        factors = model.item_factors
        root = np.linalg.cholesky(factors.T @ factors + penalty * np.eye(size))
        return factors @ np.linalg.inv(root).T.astype(np.float32), root


def unit_rows(vectors: NDArray) -> NDArray:
    """Each row at length 1."""
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]


def _link_items(data: Dataset, vectors: NDArray) -> csr_array:
    """Each item's nearest by the cosine of their factors, among those that share listeners."""
    edges = similarity.nearest(data.heard.T, 3 * _EDGES_PER_ITEM, shrink=10)
    units = unit_rows(vectors)
    for item, unit in enumerate(units):
        span = slice(*edges.indptr[item : item + 2])
        edges.data[span] = units[edges.indices[span]] @ unit
    return similarity.top_per_row(edges, _EDGES_PER_ITEM)


def _find_components(heard: csr_array) -> NDArray:
    """Each item's connected component in the graph of users and items."""
    from scipy.sparse.csgraph import connected_components  # slow to import; only fits need it

    users, items = heard.shape
    starts = np.append(np.zeros(items, heard.indptr.dtype), heard.indptr)
    both = csr_array((heard.data, heard.indices, starts), shape=(items + users,) * 2)
    return connected_components(both, directed=False)[1][:items]


def _read_factors(arrays: Arrays) -> NDArray:
    return arrays["factors"].astype(np.float64)
