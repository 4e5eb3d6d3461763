"""`auto` as a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.data.profile import Profile
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.evidence import SHRINK, Evidence
from graphrec.models.auto.listing import Listing
from graphrec.models.auto.matrix_retriever import MatrixRetriever, read_batch
from graphrec.models.auto.offers import AutoOffers
from graphrec.models.auto.retrieval import DEPTH
from graphrec.models.auto.scoring import Scoring
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.base import Model, Offers, Ranked
from graphrec.models.fitted import Arrays, Fitted, key_by_id, take_row, take_rows
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.runtime.blocks import row_blocks
from graphrec.runtime.threads import one_thread

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

_SIMILAR_USERS = 200


class Auto(Model[AutoSettings]):
    """Ranks candidates from every signal that the data has."""

    settings_type = AutoSettings
    reads = frozenset({"friends", "tags", "regions", "coordinates", "time"})
    takes_beta = can_refresh = True
    _sees_exact_coordinates = True  # it fits mixtures to them, and keeps those coarse
    _version = "4"

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"factors": (0, 192, 384), "lessons": (12_000, 24_000), "ease": (False, True)}

    def fit(self, data: Dataset) -> Fitted:
        from graphrec.models.auto.training import fit_auto  # the door to Numba

        return fit_auto(data, self.settings)

    def refresh(self, data: Dataset, arrays: Arrays) -> dict[str, NDArray]:
        from graphrec.models.auto.refreshing import refresh_arrays  # the door to Polars

        return refresh_arrays(data, self.settings, arrays)

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        offers = self.offer(view, [query], query.n)
        found = offers.best(0, query.n)
        if query.explain:
            offers.explain([found])
        return found

    def offer(self, view: GraphView, queries: Sequence[Query], n: int) -> Offers:
        return AutoOffers(view, queries, n, self._with_friends(queries[0]))

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        if Artifacts not in fitted.loaded:
            fitted.loaded[Artifacts] = Artifacts(fitted.arrays)
        artifacts, retriever, n = (
            fitted.loaded[Artifacts],
            MatrixRetriever.of(data, fitted),
            max(sizes),
        )
        shape, is_fallback = (len(rows), n), np.zeros(len(rows), bool)
        ranked = Ranked(np.full(shape, -1, np.int32), np.zeros(shape), is_fallback)
        for block in row_blocks(len(rows), max(artifacts.batch_size * DEPTH // max(n, DEPTH), 1)):
            batch = read_batch(data, fitted, artifacts, rows[block], self._with_friends(query))
            with one_thread():
                first = Scoring(Evidence(artifacts, batch, retriever, DEPTH))
                listing = Listing(first, retriever, query, rising=True)
                listing.extend(np.arange(len(batch)), n)
            is_fallback[block] = listing.is_fallback
            for row, stretches in enumerate(listing.stretches, block.start):
                if stretches:
                    items = np.concatenate([stretch.items for stretch in stretches])[:n]
                    scores = np.concatenate([stretch.scores for stretch in stretches])[:n]
                    ranked.items[row, : len(items)], ranked.scores[row, : len(items)] = (
                        items,
                        scores,
                    )
        return ranked.cut(sizes)

    def similar_users(self, view: GraphView, profile: Profile) -> dict[str, float]:
        """By the cosine of the stored edges, but from the present profile and for more users."""
        artifacts = view.load_arrays(Artifacts)
        known = artifacts.items.rows([*profile.plays])
        shared = np.bincount(take_rows(artifacts.item_users, known[known >= 0]).columns)
        users = np.flatnonzero(shared)
        users = users[users != artifacts.users.row.get(profile.id, -1)]
        cosines = shared[users] / np.sqrt(artifacts.profile_sizes[users].astype(float) * len(known))
        best = np.argsort(-cosines, kind="stable")[:_SIMILAR_USERS]
        return key_by_id(artifacts.users, users[best], cosines[best])

    def similar_items(self, view: GraphView, item: str) -> dict[str, float]:
        """By the cosine of the stored edges, but for more items."""
        artifacts = view.load_arrays(Artifacts)
        if (row := artifacts.items.row.get(item)) is None:
            return {}
        others, shared = take_row(artifacts.cooccurrence, row)
        sizes = np.sqrt(artifacts.listeners[others].astype(float) * artifacts.listeners[row])
        return key_by_id(artifacts.items, others, shared / (sizes + SHRINK))

    def _with_friends(self, query: Query) -> bool:
        return self.settings.friends or query.beta > 0
