"""Fitting the edges and arrays that `auto` draws on, each sized to the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from graphrec.data.dataset import Dataset
from graphrec.data.vocabulary import Vocabulary
from graphrec.geo.coarsening import coarsen_mixtures
from graphrec.models.als import AlsSettings, factorise, unit_rows
from graphrec.models.auto.batch import NEARBY, home_regions
from graphrec.models.auto.counting import CLOSEST, PAIRS, count_listens, describe_pairs
from graphrec.models.auto.evidence import SHRINK
from graphrec.models.auto.hyperparameters import Hyperparameters
from graphrec.models.auto.matrix_retriever import to_single
from graphrec.models.auto.retrieval import ITEM, PLACE, TAG, TASTE
from graphrec.models.auto.rows import Rows
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.ease import ease_edges
from graphrec.models.fitted import Fitted, pack_matrix, unpack_matrix
from graphrec.models.measures.geo import Geo
from graphrec.models.people import find_people
from graphrec.models.tags import tag_vectors
from graphrec.runtime.blocks import run_on_threads, threads
from graphrec.similarity import nearest, top_per_row

# Writing edges is the slowest step of a large build, so these budgets hold at any size.
_TASTE_EDGES = 400_000
_PLACE_EDGES = 800_000
_ITEM_EDGES = 1_600_000
_ITEM_PAIRS = 8_000_000
_TAG_DIMENSIONS = 32


def fit_parts(data: Dataset, settings: AutoSettings, hyperparameters: Hyperparameters) -> Fitted:
    """All that lists are made from, but for the ranker."""
    fitted = Fitted()
    homes = _add_places(data, fitted) if settings.places else None
    fitted.arrays |= count_listens(data, settings, homes)
    user_items = unpack_matrix("liked", fitted.arrays)
    user_items.resize(data.plays.shape)
    tags = (
        tag_vectors(data.tags) if settings.tags and data.tags.nnz else csr_array(data.plays[:0].T)
    )
    if tags.nnz:
        _add_tags(data, tags, fitted)
    _add_item_edges(data, fitted)
    if hyperparameters.ease:
        fitted.arrays |= pack_matrix("ease", ease_edges(user_items, hyperparameters.ease))
    if hyperparameters.als:
        fitted.arrays |= _fit_als(user_items, tags, hyperparameters.als)
    return fitted


def add_user_edges(data: Dataset, fitted: Fitted) -> Fitted:
    """The fit with each user's nearest, for queries of one's own. A list finds them afresh."""
    count = _divide_budget(_TASTE_EDGES, len(data.users), 20)
    fitted.user_edges[TASTE] = nearest(data.heard, count)
    return fitted


def _add_item_edges(data: Dataset, fitted: Fitted) -> None:
    items = len(data.items)
    cosines = nearest(data.heard_by, _divide_budget(_ITEM_PAIRS, items, PAIRS), shrink=SHRINK)
    spare = _ITEM_EDGES - sum(edges.nnz for edges in fitted.item_edges.values())
    closest = top_per_row(cosines, CLOSEST)
    fitted.arrays |= describe_pairs(data, cosines, closest)
    # An item with one listener leads only to the rest of that person's music.
    counts = np.where(data.listeners > 1, _divide_budget(spare, items, 15), 4)
    edges = Rows.of(to_single(closest)).best(counts).to_matrix(items)
    fitted.item_edges[ITEM] = _round_edges(edges.astype(np.float64))


def _fit_als(
    user_items: csr_array, tags: csr_array, fits: Sequence[AlsSettings]
) -> dict[str, NDArray]:
    """In the first fit, each common tag is a user who likes its items."""
    by_tag = tags.T.tocsr()
    by_tag = by_tag[np.flatnonzero(np.diff(by_tag.indptr) >= 5)]
    by_tag.data = 0.1 + 2 * by_tag.data
    # An item with one listener would take as long as any, and say nothing.
    shared = np.flatnonzero(np.bincount(user_items.indices) > 1)
    matrices = vstack([user_items, by_tag], "csr")[:, shared], user_items[:, shared]
    size = min(fits[0].factors, user_items.shape[0], len(shared))
    if not size:
        return {}

    def fit(_: None, at: int) -> tuple[NDArray, NDArray]:
        settings = fits[at].model_copy(update={"factors": size})
        return factorise(matrices[at], settings, max(threads() // len(fits), 1))

    found, roots = zip(*run_on_threads(fit, None, range(len(fits))), strict=True)
    slots = np.zeros(user_items.shape[1] + 1, np.int32)  # the other items share a row of zeros
    slots[shared] = np.arange(len(shared)) + 1
    return {
        "als.vectors": np.pad(found, ((0, 0), (1, 0), (0, 0))),
        "als.slots": slots,
        "als.confidence": np.array([settings.confidence for settings in fits]),
        "als.roots": np.array(roots),
    }


def _add_tags(data: Dataset, vectors: csr_array, fitted: Fitted) -> None:
    embeddings = unit_rows(vectors @ _find_axes(vectors)).astype(np.float32)
    fitted.arrays["styles"] = np.pad(embeddings, ((0, 1), (0, 0)))
    fitted.arrays["tag_names"] = data.tag_names.to_array()
    fitted.arrays |= pack_matrix("tags", vstack([vectors, csr_array((1, vectors.shape[1]))], "csr"))
    # A song's nearest by tags would only be the other songs of its artist.
    if data.level == "artist":
        edges = nearest(vectors, _divide_budget(_ITEM_EDGES // 4, len(data.items), 4))
        fitted.item_edges[TAG] = _round_edges(edges.power(2) / 8)


def _find_axes(vectors: csr_array) -> NDArray:
    """The main directions of the tags, by subspace iteration. Cosines need no rotation of them."""
    size, gram = min(_TAG_DIMENSIONS, *vectors.shape), vectors.T @ vectors
    axes = np.random.default_rng(0).standard_normal((vectors.shape[1], size))
    for _ in range(4):
        axes = np.linalg.qr(gram @ axes)[0]
    return axes


def _add_places(data: Dataset, fitted: Fitted) -> NDArray | None:
    """Add the mixtures and the names of regions. Returns each user's home regions, if any has."""
    people = find_people(data)
    if Geo().has_place(people).any():
        # Finer positions add no accuracy, and scores made from them could give them away.
        people = replace(people, mixtures=coarsen_mixtures(people.mixtures))
        fitted.user_edges[PLACE] = Geo().nearest(
            people, _divide_budget(_PLACE_EDGES, len(data.users), NEARBY)
        )
        fitted.arrays["mixtures"] = people.mixtures.astype(np.float32)
    if not people.regions.nnz:
        return None
    homes = [
        home for user in range(len(data.users)) for home in home_regions(people.regions_of(user))
    ]
    regions = Vocabulary(set(homes) - {""})
    fitted.arrays["regions"] = regions.to_array()
    return regions.rows(homes).reshape(-1, 2)


def _divide_budget(budget: int, rows: int, most: int) -> int:
    """How many edges each row gets of a budget."""
    return int(np.clip(budget // max(rows, 1), 4, most))


def _round_edges(edges: csr_array) -> csr_array:
    """Rounded up to a binary grid, so that their sums come out the same in every database."""
    edges.data = np.ceil(edges.data * 2**14) / 2**14
    return edges
