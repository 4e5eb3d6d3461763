"""RP3beta (Paudel et al. 2016): a random walk of three steps, with a penalty on popular items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field
from scipy.sparse import csr_array, vstack

from graphrec import similarity
from graphrec.models.base import Settings
from graphrec.models.fitted import ITEM_EDGES, Fitted
from graphrec.models.item_edges import ItemEdges
from graphrec.models.strength import strength_matrix
from graphrec.runtime.blocks import row_blocks, run_blocks

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class RP3BetaSettings(Settings):
    """The settings of `rp3beta`."""

    alpha: float = Field(0.7, ge=0, le=3, description="the power of each step's probability")
    # The paper's β, under another name because β is the weight of friends here.
    damping: float = Field(0.3, ge=0, le=2, description="an end counts as listeners^-damping")
    neighbours: int = Field(100, ge=1, description="how many are kept for each known item")


class RP3Beta(ItemEdges[RP3BetaSettings]):
    """An edge is the chance of walking from one item through a listener to another."""

    settings_type = RP3BetaSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "alpha": (0.4, 0.7, 1),
            "damping": (0, 0.15, 0.3, 0.5),
            "neighbours": (50, 100, 200, 400),
        }

    def fit(self, data: Dataset) -> Fitted:
        if not len(data.items):
            return Fitted(item_edges={ITEM_EDGES: csr_array((0, 0))})
        user_items = strength_matrix(data.plays)
        to_users, to_items = map(self._to_transitions, (user_items.T.tocsr(), user_items))
        to_items.data *= (data.listeners**-self.settings.damping)[to_items.indices]
        shared = to_users, to_items, self.settings.neighbours
        blocks = row_blocks(len(data.items), 512)
        edges = vstack(list(run_blocks(_walk, shared, blocks, "Walking")), format="csr")
        return Fitted(item_edges={ITEM_EDGES: edges})

    def _to_transitions(self, matrix: csr_array) -> csr_array:
        steps = matrix.copy()
        steps.data = (steps.data / steps.sum(axis=1)[steps.tocoo().row]) ** self.settings.alpha
        return steps


def _walk(shared: tuple[csr_array, csr_array, int], block: slice) -> csr_array:
    to_users, to_items, k = shared
    ends = to_users[block] @ to_items
    ends.data[ends.tocoo().row + block.start == ends.indices] = 0
    return similarity.top_per_row(ends, k)
