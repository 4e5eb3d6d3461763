"""RP3beta (Paudel et al. 2016): a random walk of three steps, with popular ends marked down."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from graphrec.models.base import Settings
from graphrec.models.item_edges import ItemEdges
from graphrec.models.strength import strength_matrix
from graphrec.runtime.blocks import row_blocks, run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset


class RP3BetaSettings(Settings):
    alpha: float = Field(0.7, ge=0, le=3, description="the power of each step's probability")
    # The paper's β, under another name because β is the weight of friends here.
    damping: float = Field(0.3, ge=0, le=2, description="an end counts as listeners^-damping")
    neighbours: int = Field(100, ge=1, description="how many are kept for each known item")


class RP3Beta(ItemEdges[RP3BetaSettings]):
    settings_type = RP3BetaSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {
            "alpha": (0.4, 0.7, 1),
            "damping": (0, 0.15, 0.3, 0.5),
            "neighbours": (50, 100, 200, 400),
        }

    def edges(self, data: Dataset) -> csr_array:
        from scipy.sparse import csr_array, vstack

        if not len(data.items):
            return csr_array((0, 0))
        liked = strength_matrix(data.plays)
        to_users, to_items = self._steps(liked.T.tocsr()), self._steps(liked)
        to_items.data *= (data.listeners**-self.settings.damping)[to_items.indices]
        shared = to_users, to_items, self.settings.neighbours
        blocks = row_blocks(len(data.items), 512)
        return vstack(list(run_blocks(_walks, shared, blocks, "Walking")), format="csr")

    def _steps(self, matrix: csr_array) -> csr_array:
        steps = matrix.copy()
        steps.data = (steps.data / steps.sum(axis=1)[steps.tocoo().row]) ** self.settings.alpha
        return steps


def _walks(shared: tuple[csr_array, csr_array, int], block: slice) -> csr_array:
    from graphrec.similarity.scoring import top_per_row

    to_users, to_items, k = shared
    ends = to_users[block] @ to_items
    ends.data[ends.tocoo().row + block.start == ends.indices] = 0
    return top_per_row(ends, k)
