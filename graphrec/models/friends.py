"""What friends heard, and their friends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from graphrec import similarity
from graphrec.data.limits import counted_friends
from graphrec.errors import DataError
from graphrec.models.base import Model, Ranked, Settings, rank_by_sums
from graphrec.models.fitted import Fitted
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class FriendSettings(Settings):
    """The settings of `friends`."""

    query_keys = Settings.query_keys | {"further", "neighbours"}

    further: float = Field(
        0.2, ge=0, le=1, description="the weight of someone who is a friend of all one's friends"
    )
    neighbours: int = Field(100, ge=1, description="how many friends of friends count")


class Friends(Model[FriendSettings]):
    """A friend counts once, and a friend of friends by their share of mutual friends."""

    settings_type = FriendSettings
    reads = reads_live = frozenset({"friends"})

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"further": (0, 0.1, 0.2, 0.5, 1), "neighbours": (25, 100, 400)}

    def fit(self, data: Dataset) -> Fitted:
        if not data.friends.nnz:
            raise DataError(
                "Model friends needs friendships, and this data has none. "
                "Load some, or choose another model."
            )
        return Fitted()

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        friends = counted_friends(query.profile.friends)
        weights = dict.fromkeys(friends, 1.0)
        if weights and self.settings.further:
            weights |= self._friends_of_friends(query.profile.id, view.friends_of(friends))
        return view.heard_by(weights, query)

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        friends = data.friends[rows]
        mutual = friends @ data.friends
        mutual.data[rows[mutual.tocoo().row] == mutual.indices] = 0
        further = similarity.top_per_row(
            mutual - mutual.multiply(friends), self.settings.neighbours
        )
        further.data *= self.settings.further / np.diff(friends.indptr)[further.tocoo().row]
        return rank_by_sums(friends + further, data.heard, data, rows, sizes)

    def _friends_of_friends(
        self, own_id: str, friends_of: Mapping[str, list[str]]
    ) -> dict[str, float]:
        direct, counted = {own_id, *friends_of}, map(counted_friends, friends_of.values())
        mutual = Counter(user for theirs in counted for user in theirs if user not in direct)
        kept = sorted(mutual, key=lambda user: (-mutual[user], user))[: self.settings.neighbours]
        return {user: mutual[user] * self.settings.further / len(friends_of) for user in kept}
