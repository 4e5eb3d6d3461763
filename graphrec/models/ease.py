"""EASE (Steck 2019): a ridge regression of each item on all the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.models.base import Settings
from graphrec.models.fitted import ITEM_EDGES, Fitted
from graphrec.models.item_edges import ItemEdges
from graphrec.models.strength import strength_matrix
from graphrec.runtime import memory
from graphrec.runtime.progress import notice

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class EaseSettings(Settings):
    """The settings of `ease`."""

    regularization: float = Field(default=30.0, gt=0, description="the ridge penalty, λ")
    damping: float = Field(
        default=0.25, ge=0, le=1, description="items count as listeners^-damping"
    )
    neighbours: int = Field(
        default=100, ge=1, description="how many weights are kept for each known item"
    )
    size: int = Field(
        default=12_000,
        ge=2,
        description="with more users and more items than this, the most heard items",
    )


class Ease(ItemEdges[EaseSettings]):
    """Keeps each item's largest regression weights as its edges."""

    settings_type = EaseSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "regularization": (10, 30, 100, 300),
            "damping": (0, 0.15, 0.25, 0.4),
            "neighbours": (50, 100, 200),
        }

    def fit(self, data: Dataset) -> Fitted:
        if min(data.plays.shape) > self.settings.size:
            notice(f"EASE covers the {self.settings.size:,} most heard items. `size` sets that.")
        edges = ease_edges(strength_matrix(data.plays), self.settings)
        return Fitted(item_edges={ITEM_EDGES: edges})


def ease_bytes(plays: csr_array, settings: EaseSettings) -> float:
    """About how much memory `ease_edges` needs for these plays."""
    covered = settings.size if min(plays.shape) > settings.size else plays.shape[1]
    edges = covered * min(settings.neighbours, covered)
    return similarity.bytes_needed(min(plays.shape[0], covered)) + 40.0 * (edges + plays.nnz)


def ease_edges(user_items: csr_array, settings: EaseSettings) -> csr_array:
    """The largest weights, known item × candidate, from a users × items matrix of strengths."""
    count = user_items.shape[1]
    if not user_items.nnz:
        return csr_array((count, count))
    listeners = np.bincount(user_items.indices, minlength=count)
    covered = np.argsort(-listeners, kind="stable").astype(np.int32)
    if min(user_items.shape) > settings.size:
        covered = covered[: settings.size]
    remedy = f"Try ease:size={max(min(*user_items.shape, settings.size) // 2, 2)}."
    memory.require(ease_bytes(user_items, settings), "EASE", remedy)

    scales = np.maximum(listeners[covered], 1) ** -settings.damping
    damped = csr_array(user_items[:, covered] * scales)
    weights = similarity.ridge_weights(
        damped, settings.regularization, 1 / scales, settings.neighbours
    )
    known, candidate = weights.tocoo().coords
    pairs = covered[known], covered[candidate]
    return csr_array((weights.data * scales[known], pairs), shape=(count, count))
