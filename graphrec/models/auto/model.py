"""`auto` as a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.knowledge import Knowledge
from graphrec.models.auto.matrices import MatrixRoutes, asker_at
from graphrec.models.auto.reasons import explained
from graphrec.models.auto.scores import leading
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.auto.traversals import GraphRoutes
from graphrec.models.base import Fitted, Model, Ranked
from graphrec.models.user import by_people
from graphrec.models.walk import Candidate, Walk
from graphrec.profile import Profile
from graphrec.similarity.blas import one_thread

if TYPE_CHECKING:
    from graphrec.models.dataset import Dataset


class Auto(Model[AutoSettings]):
    settings_type = AutoSettings
    takes_beta = True

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"factors": (0, 64, 128, 256), "lessons": (3000, 6000, 12000)}

    def fit(self, data: Dataset) -> Fitted:
        from graphrec.models.auto.learning import learn

        return learn(data, self.settings)

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        knowledge = Knowledge(fitted.arrays)
        ranked = Ranked(np.full((len(rows), n), -1, np.int32), np.zeros((len(rows), n)))
        with one_thread():
            for row, items, values in zip(rows.tolist(), *ranked, strict=True):
                asker = asker_at(data, fitted, knowledge, row, self._social(beta))
                routes = MatrixRoutes(fitted, knowledge, asker)
                length = 0
                for scores, best in leading(knowledge, asker, routes, n, beta):
                    span, length = slice(length, length + len(best)), length + len(best)
                    items[span], values[span] = scores.evidence.items[best], scores.values[best]
        return ranked

    def serve(self, walk: Walk, profile: Profile, n: int, beta: float) -> list[Candidate]:
        knowledge = walk.restored(Knowledge)
        routes = GraphRoutes(walk, knowledge, profile, self._social(beta))
        asker, length = routes.asker(), n
        with one_thread():
            while True:  # the arrays may outlive an item, and a longer list makes up for it
                stretches = list(leading(knowledge, asker, routes, length, beta))
                found = [item for stretch in stretches for item in explained(*stretch, routes)]
                if len(found) >= n or sum(len(best) for _, best in stretches) < length:
                    break
                length += n - len(found)
        return found or _from_new_listens(walk, profile, n)

    def _social(self, beta: float) -> bool:
        return self.settings.friends or beta > 0


def _from_new_listens(walk: Walk, profile: Profile, n: int) -> list[Candidate]:
    """The build knows none of these items, but others who came after it may."""
    if profile.built or not profile.plays:
        return []
    weights = {
        other.id: shared**2 / (len(other.plays) * len(profile.plays))
        for other in walk.changed_profiles()
        if other.id != profile.id and (shared := len(other.plays.keys() & profile.plays.keys()))
    }
    total = sum(weights.values())
    weights = {user: weight / total for user, weight in weights.items()}
    return by_people(walk.heard_by(weights, profile.excluded, n), profile)
