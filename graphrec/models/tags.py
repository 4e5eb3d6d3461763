"""Items with the same tags, which reaches artists whom few have heard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.data.vocabulary import Vocabulary
from graphrec.errors import DataError
from graphrec.models.base import Settings
from graphrec.models.fitted import ITEM_EDGES, Arrays, Fitted, pack_matrix, take_row, unpack_matrix
from graphrec.models.item_edges import ItemEdges
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.results import Reason

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset

TAGS_AN_ITEM = 12


class TagSettings(Settings):
    """The settings of `tags`."""

    neighbours: int = Field(50, ge=1, description="how many are kept for each known item")
    power: float = Field(2.0, gt=0, le=20, description="the power of a similarity")
    popularity: float = Field(0.25, ge=0, le=1, description="a candidate counts as listeners^this")


class Tags(ItemEdges[TagSettings]):
    """Items are alike by the cosine of their tags' TF-IDF weights."""

    settings_type = TagSettings
    reads = frozenset({"tags"})
    needs_shared_items = False

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"neighbours": (25, 50, 100, 200), "power": (1, 2, 4), "popularity": (0, 0.25, 0.5)}

    def fit(self, data: Dataset) -> Fitted:
        if not data.tags.nnz:
            raise DataError(
                f"Model tags needs tags, and no {data.level} that was heard has any. "
                "Load some, or choose another model."
            )
        vectors = tag_vectors(data.tags)
        edges = similarity.nearest(vectors, self.settings.neighbours)
        edges.data **= self.settings.power
        edges.data *= (data.listeners**self.settings.popularity)[edges.indices]
        arrays = {"tag_names": data.tag_names.to_array(), **pack_matrix("tags", vectors)}
        return Fitted(item_edges={ITEM_EDGES: edges}, arrays=arrays)

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        """As reasons, each known item gives half its contribution to the strongest shared tag."""
        (names, tags), items = view.load_arrays(_read_tags), view.items
        found = super().score(view, query)
        for item in found:
            mine = dict(zip(*take_row(tags, items.row[item.id]), strict=True))
            shares: dict[str, float] = {}
            for reason in item.because:
                theirs = zip(*take_row(tags, items.row[reason.id]), strict=True)
                _, tag = max((weight * mine.get(tag, 0), tag) for tag, weight in theirs)
                reason.contribution /= 2
                shares[names.ids[tag]] = shares.get(names.ids[tag], 0) + reason.contribution
            item.because += [Reason("tag", tag, tag, share) for tag, share in shares.items()]
        return found


def tag_vectors(counts: csr_array) -> csr_array:
    """Each item's top tags by TF-IDF, as a row of length 1."""
    weights = counts.astype(np.float64)
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])[counts.indices]
    # A tag on one item alone links it to nothing.
    weights.data = np.log1p(weights.data) * np.log1p(counts.shape[0] / frequency) * (frequency > 1)
    weights = similarity.top_per_row(weights, TAGS_AN_ITEM)
    weights.data /= np.sqrt(weights.power(2).sum(axis=1))[weights.tocoo().row]
    return weights


def _read_tags(arrays: Arrays) -> tuple[Vocabulary, csr_array]:
    return Vocabulary.from_array(arrays["tag_names"]), unpack_matrix("tags", arrays)
