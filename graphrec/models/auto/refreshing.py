"""Bringing a build's arrays up to date, with its ranker and its costly parts kept.

Listens, friendships and trends are counted again. Only the items that gained many listeners get new
neighbours and factors. Tags and places wait for the next full build.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.dataset import Dataset
from graphrec.models.als import Factors
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.counting import CLOSEST, PAIRS, count_listens, summarise_closest
from graphrec.models.auto.evidence import SHRINK
from graphrec.models.auto.matrix_retriever import move_entries, to_single
from graphrec.models.auto.rows import Rows
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.fitted import Arrays, pack_matrix, take_row, unpack_matrix
from graphrec.runtime.threads import one_thread

_GROWTH = 1.5  # an item with so many times its old listeners is described afresh
_LISTENERS_READ = 10  # to place such an item among the factors
_KEPT = ("network.", "regions", "tag_names", "als.confidence", "als.roots")


def refresh_arrays(data: Dataset, settings: AutoSettings, arrays: Arrays) -> dict[str, NDArray]:
    """The arrays of `fit_auto`, for data that has gained listens since."""
    old = Artifacts(arrays)
    # Each present item's old row. A new one's is -1, which is the spare last row.
    items = np.append(old.items.rows(data.items.ids), -1)
    described = arrays.get("described", old.listeners)[items[:-1]]
    grown = np.flatnonzero(data.counted_listeners >= np.maximum(_GROWTH * described, 2))
    described[grown] = data.counted_listeners[grown]
    fresh = {name: array for name, array in arrays.items() if name.startswith(_KEPT)}
    fresh["described"] = np.append(described, 1)  # each item's listeners at that time
    with one_thread(), ThreadPoolExecutor(1) as beside:
        pairs = beside.submit(_refresh_pairs, data, old, items[:-1], grown)
        homes = None if old.homes is None else _take_users(old.homes, old, data, -1)
        fresh |= count_listens(data, settings, homes)
        if old.mixtures is not None:
            fresh["mixtures"] = _take_users(old.mixtures, old, data, np.nan)
        if old.tags is not None and old.tag_embeddings is not None:
            fresh |= pack_matrix("tags", old.tags[items]) | {"styles": old.tag_embeddings[items]}
        if old.factors:
            slots, liked = old.slots[items], unpack_matrix("liked", fresh)
            found = _fold_in_items(grown, old.factors, slots, liked, arrays["als.roots"])
            slots[grown] = old.factors.vectors.shape[1] + np.arange(len(grown))
            fresh["als.vectors"] = np.concatenate([old.factors.vectors, found], axis=1)
            fresh["als.slots"] = slots
        return fresh | pairs.result()


def _take_users(array: NDArray, old: Artifacts, data: Dataset, padding: float) -> NDArray:
    """The row of each present user, and padding for a new one."""
    return np.pad(array, ((0, 1), (0, 0)), constant_values=padding)[old.users.rows(data.users.ids)]


def _refresh_pairs(
    data: Dataset, old: Artifacts, items: NDArray, grown: NDArray
) -> dict[str, NDArray]:
    """The arrays about pairs of items. `items` has each present one's old row."""
    count, moved = len(items), np.full(old.unseen_row + 1, -1, np.int32)
    moved[items[items >= 0]] = np.flatnonzero(items >= 0)
    assert old.closest is not None
    together = move_entries(old.cooccurrence, moved[:-1], moved[:-1], (count, count))
    closest = move_entries(old.closest, moved, moved[:-1], (count, count))
    together, closest = _link_afresh(data, grown, together, closest)
    closest.resize((count + 1, count))
    fresh = pack_matrix("together", together) | pack_matrix("closest", closest)
    if old.ease is not None:
        fresh |= pack_matrix("ease", move_entries(old.ease, moved[:-1], moved[:-1], (count, count)))
    return fresh | summarise_closest(fresh, data.listeners)


def _link_afresh(
    data: Dataset, grown: NDArray, together: csr_array, closest: csr_array
) -> tuple[csr_array, csr_array]:
    """Give these items their present pairs. Loading Numba for so few would take longer."""
    shared = Rows.of(to_single(data.heard[:, grown].T.tocsr() @ data.heard))
    shared = shared.where(shared.columns != grown[shared.owners])
    listeners = data.counted_listeners

    def find_cosines(rows: Rows) -> Rows:
        sizes = np.sqrt(listeners[grown[rows.owners]] * listeners[rows.columns])
        return rows.with_values(rows.values / (sizes + SHRINK))

    def spread(rows: Rows) -> csr_array:
        return csr_array((rows.values, (grown[rows.owners], rows.columns)), shape=together.shape)

    pairs = shared.where(find_cosines(shared).best(PAIRS).find(shared.starts, shared.columns) >= 0)
    # The others learn of a grown item through the same pairs.
    counts = spread(pairs)
    kept, stays = Rows.of(closest), ~np.isin(np.arange(closest.shape[0]), grown)
    kept = kept.where(stays.repeat(kept.sizes)).to_matrix(closest.shape[1])
    return together.maximum(counts.maximum(counts.T)), kept + spread(
        find_cosines(pairs).best(CLOSEST)
    )


def _fold_in_items(
    grown: NDArray, factors: Factors, slots: NDArray, liked: csr_array, roots: NDArray
) -> NDArray:
    """One step of ALS for these items. At its optimum, users and items have one Gram matrix."""
    whitening = np.linalg.inv(roots.mT @ roots)

    @cache
    def place_user(user: int) -> NDArray:
        known, strength = take_row(liked, user)
        return (whitening @ _solve(factors, slots[known], strength))[..., 0]

    vectors = np.empty((len(roots), len(grown), roots.shape[1]), np.float32)
    audiences = liked[:, grown].T.tocsr()
    for at in range(len(grown)):
        users, strength = (part[:_LISTENERS_READ] for part in take_row(audiences, at))
        theirs = Factors(np.stack([*map(place_user, users.tolist())], axis=1), factors.confidence)
        vectors[:, at] = (whitening @ _solve(theirs, np.arange(len(users)), strength))[..., 0]
    return vectors


def _solve(factors: Factors, known: NDArray, strength: NDArray) -> NDArray:
    return factors.vectors.take(known, axis=1).mT @ factors.fold_in(known, strength)[..., None]
