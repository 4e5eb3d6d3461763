"""Fitting the edges and arrays that `auto` draws on, each sized to the data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn.utils.extmath import randomized_svd

from graphrec.data.dataset import Dataset
from graphrec.data.vocabulary import Vocabulary
from graphrec.geo.coarsening import coarsen_mixtures
from graphrec.models.als import AlsSettings, factorise, unit_rows
from graphrec.models.auto.context import NEARBY, home_regions
from graphrec.models.auto.retrieval import ITEM, PLACE, TAG, TASTE
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.ease import EaseSettings, ease_edges
from graphrec.models.fitted import Fitted, pack_matrix
from graphrec.models.measures.geo import Geo
from graphrec.models.people import find_people
from graphrec.models.strength import strength_matrix
from graphrec.models.tags import tag_vectors
from graphrec.runtime.threads import one_thread
from graphrec.similarity import nearest, top_per_row

# Writing edges is the slowest step of a large build, so these budgets hold at any size.
_USER_EDGES = 2_400_000
_ITEM_EDGES = 2_400_000
_ITEM_PAIRS = 8_000_000
_SHRINK = 3.0
_TAG_DIMENSIONS = 48


class Hyperparameters(NamedTuple):
    """The settings of the costly parts; None for one that is left out."""

    als: AlsSettings | None
    ease: EaseSettings | None


def fit_parts(data: Dataset, settings: AutoSettings, hyperparameters: Hyperparameters) -> Fitted:
    """All the edges and arrays of a build, but for the ranker."""
    user_items = strength_matrix(data.plays)
    mean_strength = (user_items.sum(axis=0) + 2) / (data.counted_listeners + 2)
    fitted = Fitted()
    fitted.arrays = {
        "listeners": np.append(data.listeners, 1).astype(np.int32),
        "devotion": np.append(mean_strength, 1).astype(np.float32),
        **pack_matrix("liked", user_items),
        **pack_matrix("audiences", user_items.T.tocsr()),
    }
    if settings.friends and data.friends.nnz:
        fitted.arrays |= pack_matrix("circles", data.friends)
    if data.level == "song" and (data.artist_of >= 0).any():
        fitted.arrays["artists"] = np.append(data.artist_of, -1).astype(np.int32)
    if settings.places:
        _add_places(data, fitted)
    if settings.tags and data.tags.nnz:
        _add_tags(data, fitted)
    _add_neighbours(data, fitted)
    if hyperparameters.ease:
        fitted.arrays |= pack_matrix("ease", ease_edges(user_items, hyperparameters.ease))
    if hyperparameters.als:
        vectors = factorise(add_tag_users(user_items, data, settings), hyperparameters.als)
        fitted.arrays["factors"] = _add_unseen_row(vectors)
        fitted.arrays["confidence"] = np.array([hyperparameters.als.confidence])
    return fitted


def add_tag_users(user_items: csr_array, data: Dataset, settings: AutoSettings) -> csr_array:
    """The matrix for ALS: the users, and each common tag as a pseudo-user who likes its items."""
    if not (settings.tags and data.tags.nnz):
        return user_items
    tags = tag_vectors(data.tags).T.tocsr()
    tags = tags[np.flatnonzero(np.diff(tags.indptr) >= 5)]
    tags.data = 0.1 + 2 * tags.data
    return vstack([user_items, tags], format="csr")


def _add_neighbours(data: Dataset, fitted: Fitted) -> None:
    users, items = data.heard.shape
    spare = _USER_EDGES - sum(edges.nnz for edges in fitted.user_edges.values())
    fitted.user_edges[TASTE] = nearest(data.heard, _divide_budget(spare, users, 50))

    cosines = nearest(data.heard_by, _divide_budget(_ITEM_PAIRS, items, 100), shrink=_SHRINK)
    spare = _ITEM_EDGES - sum(edges.nnz for edges in fitted.item_edges.values())
    fitted.item_edges[ITEM] = _round_edges(top_per_row(cosines, _divide_budget(spare, items, 30)))
    # Undo the cosine's denominator, to get back the counts of shared listeners.
    roots = np.sqrt(data.counted_listeners)
    sizes = np.repeat(roots, np.diff(cosines.indptr)) * roots[cosines.indices]
    cosines.data = np.rint(cosines.data * (sizes + _SHRINK))
    fitted.arrays |= pack_matrix("together", cosines)


def _add_tags(data: Dataset, fitted: Fitted) -> None:
    vectors = tag_vectors(data.tags)
    if not vectors.nnz:
        return
    with one_thread():
        size = min(_TAG_DIMENSIONS, *vectors.shape)
        axes = randomized_svd(vectors.astype(np.float32), size, n_iter=3, random_state=0)[2]
    fitted.arrays["styles"] = _add_unseen_row(unit_rows(vectors @ axes.T))
    fitted.arrays["tag_names"] = data.tag_names.to_array()
    fitted.arrays |= pack_matrix("tags", vstack([vectors, csr_array((1, vectors.shape[1]))], "csr"))
    # A song's nearest by tags would only be the other songs of its artist.
    if data.level == "artist":
        edges = nearest(vectors, _divide_budget(_ITEM_EDGES // 4, len(data.items), 10))
        fitted.item_edges[TAG] = _round_edges(edges.power(2) / 8)


def _add_places(data: Dataset, fitted: Fitted) -> None:
    people = find_people(data)
    if Geo().has_place(people).any():
        # Finer positions add no accuracy, and scores made from them could give them away.
        people = replace(people, mixtures=coarsen_mixtures(people.mixtures))
        fitted.user_edges[PLACE] = Geo().nearest(
            people, _divide_budget(_USER_EDGES // 3, len(data.users), NEARBY)
        )
        fitted.arrays["mixtures"] = people.mixtures.astype(np.float32)
    if not people.regions.nnz:
        return
    listeners = np.flatnonzero(np.diff(data.heard.indptr)).tolist()
    homes = [
        (home, user) for user in listeners for home in home_regions(people.regions_of(user)) if home
    ]
    if not homes:
        return
    regions = Vocabulary({region for region, _ in homes})
    pairs = regions.rows([region for region, _ in homes]), [user for _, user in homes]
    residents = csr_array((np.ones(len(homes)), pairs), shape=(len(regions), len(data.users)))
    fitted.arrays |= pack_matrix("local", residents @ data.heard)
    fitted.arrays |= {"regions": regions.to_array(), "residents": np.diff(residents.indptr)}


def _divide_budget(budget: int, rows: int, most: int) -> int:
    """How many edges each row gets of a budget."""
    return int(np.clip(budget // max(rows, 1), 5, most))


def _round_edges(edges: csr_array) -> csr_array:
    """Rounded up to a binary grid, so that their sums come out the same in every database."""
    edges.data = np.ceil(edges.data * 2**14) / 2**14
    return edges


def _add_unseen_row(vectors: NDArray) -> NDArray:
    return np.pad(vectors.astype(np.float32, copy=False), ((0, 1), (0, 0)))
