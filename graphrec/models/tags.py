"""Items with the same tags, which reaches artists whom few have heard."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Vocabulary
from graphrec.errors import DataError
from graphrec.models.base import Fitted, Settings
from graphrec.models.item_edges import ItemEdges
from graphrec.models.rows import Rows
from graphrec.models.view import Candidate, GraphView, Reason

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset

TAGS_AN_ITEM = 12


class TagSettings(Settings):
    neighbours: int = Field(50, ge=1, description="how many are kept for each known item")
    power: float = Field(2.0, gt=0, le=20, description="the power of a similarity")
    popularity: float = Field(0.25, ge=0, le=1, description="a candidate counts as listeners^this")


class Tags(ItemEdges[TagSettings]):
    settings_type = TagSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"neighbours": (25, 50, 100, 200), "power": (1, 2, 4), "popularity": (0, 0.25, 0.5)}

    def edges(self, data: Dataset) -> csr_array:
        from graphrec.similarity import nearest

        if not data.tags.nnz:
            raise DataError(
                f"Model tags needs tags, and no {data.level} that was heard has any. "
                "Load some, or choose another model."
            )
        edges = nearest(tag_vectors(data.tags), self.settings.neighbours)
        edges.data **= self.settings.power
        edges.data *= (data.listeners**self.settings.popularity)[edges.indices]
        return edges

    def build(self, data: Dataset) -> Fitted:
        fitted = self.fit(data)
        fitted.arrays = {
            "items": data.items.to_array(),
            "tag_names": data.tag_names.to_array(),
            **Rows.of(tag_vectors(data.tags)).to_arrays("tags"),
        }
        return fitted

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        """Half of each known item's share goes to the tag that it has most in common."""
        items, names, tags = view.load_arrays(_restore)
        found = super().serve(view, profile, n, beta)
        for item in found:
            mine = dict(zip(*tags.row(items.row[item.id]), strict=True))
            shares: dict[str, float] = {}
            for reason in item.because:
                theirs = zip(*tags.row(items.row[reason.id]), strict=True)
                _, tag = max((weight * mine.get(tag, 0), tag) for tag, weight in theirs)
                reason.contribution /= 2
                shares[names.ids[tag]] = shares.get(names.ids[tag], 0) + reason.contribution
            item.because += [Reason("tag", tag, tag, share) for tag, share in shares.items()]
        return found


def tag_vectors(counts: csr_array) -> csr_array:
    """Each item's most telling tags, as a row of length 1."""
    from graphrec.similarity.scoring import top_per_row

    weights = counts.astype(np.float64)
    spread = np.bincount(counts.indices, minlength=counts.shape[1])[counts.indices]
    # A tag on one item alone links it to nothing.
    weights.data = np.log1p(weights.data) * np.log1p(counts.shape[0] / spread) * (spread > 1)
    weights = top_per_row(weights, TAGS_AN_ITEM)
    weights.data /= np.sqrt(weights.power(2).sum(axis=1))[weights.tocoo().row]
    return weights


def _restore(arrays: Mapping[str, NDArray]) -> tuple[Vocabulary, Vocabulary, Rows]:
    items, names = (Vocabulary.from_array(arrays[name]) for name in ("items", "tag_names"))
    return items, names, Rows.from_arrays("tags", arrays)
