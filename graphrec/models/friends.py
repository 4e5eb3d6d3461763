"""What friends heard, and their friends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from graphrec.data.limits import counted_friends
from graphrec.data.profile import Profile
from graphrec.errors import DataError
from graphrec.models.base import Fitted, Model, Ranked, Settings
from graphrec.models.user import by_people
from graphrec.models.view import Candidate, GraphView

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from graphrec.data.dataset import Dataset


class FriendSettings(Settings):
    query_keys = Settings.query_keys | {"further", "neighbours"}

    further: float = Field(
        0.2, ge=0, le=1, description="the weight of someone who is a friend of all one's friends"
    )
    neighbours: int = Field(100, ge=1, description="how many friends of friends count")


class Friends(Model[FriendSettings]):
    settings_type = FriendSettings

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"further": (0, 0.1, 0.2, 0.5, 1), "neighbours": (25, 100, 400)}

    def fit(self, data: Dataset) -> Fitted:
        if not data.friends.nnz:
            raise DataError(
                "Model friends needs friendships, and this data has none. "
                "Load some, or choose another model."
            )
        return Fitted()

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        import numpy as np
        from scipy.sparse import csr_array

        from graphrec.similarity.scoring import top_per_row, top_sums

        friends = data.friends[rows]
        mutual = friends @ data.friends
        mutual.data[rows[mutual.tocoo().row] == mutual.indices] = 0
        further = top_per_row(mutual - mutual.multiply(friends), self.settings.neighbours)
        further.data *= self.settings.further / np.diff(friends.indptr)[further.tocoo().row]
        weights = csr_array(friends + further)
        return Ranked(*top_sums(weights, data.heard, data.excluded[rows], data.tie_rank, n))

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        friends = counted_friends(profile.friends)
        weights = dict.fromkeys(friends, 1.0)
        if weights and self.settings.further:
            weights |= self._further(profile.id, view.friends_of(friends))
        return by_people(view.heard_by(weights, profile.excluded, n), profile)

    def _further(self, user: str, circles: Mapping[str, list[str]]) -> dict[str, float]:
        near, counted = {user, *circles}, map(counted_friends, circles.values())
        mutual = Counter(user for circle in counted for user in circle if user not in near)
        kept = sorted(mutual, key=lambda user: (-mutual[user], user))[: self.settings.neighbours]
        return {user: mutual[user] * self.settings.further / len(circles) for user in kept}
