"""`auto` as a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.data.profile import Profile
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.explain import explain
from graphrec.models.auto.matrices import MatrixRetriever, read_context
from graphrec.models.auto.scores import rank_in_stages
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.auto.traversals import ViewRetriever
from graphrec.models.base import Fitted, Model, Ranked
from graphrec.models.user import by_people
from graphrec.models.view import Candidate, GraphView
from graphrec.runtime.threads import one_thread

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class Auto(Model[AutoSettings]):
    settings_type = AutoSettings
    takes_beta = True

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"factors": (0, 64, 128, 256), "lessons": (3000, 6000, 12000)}

    def fit(self, data: Dataset) -> Fitted:
        from graphrec.models.auto.training import learn

        return learn(data, self.settings)

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        artifacts = Artifacts(fitted.arrays)
        ranked = Ranked(np.full((len(rows), n), -1, np.int32), np.zeros((len(rows), n)))
        with one_thread():
            for row, items, values in zip(rows.tolist(), *ranked, strict=True):
                context = read_context(data, fitted, artifacts, row, self._social(beta))
                retriever = MatrixRetriever(fitted, artifacts, context)
                length = 0
                for scores, best in rank_in_stages(artifacts, context, retriever, n, beta):
                    span, length = slice(length, length + len(best)), length + len(best)
                    items[span], values[span] = scores.features.items[best], scores.values[best]
        return ranked

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        artifacts = view.load_arrays(Artifacts)
        retriever = ViewRetriever(view, artifacts, profile, self._social(beta))
        context, length = retriever.context(), n
        with one_thread():
            while True:  # the arrays may outlive an item, and a longer list makes up for it
                stretches = list(rank_in_stages(artifacts, context, retriever, length, beta))
                found = [item for stretch in stretches for item in explain(*stretch, retriever)]
                if len(found) >= n or sum(len(best) for _, best in stretches) < length:
                    break
                length += n - len(found)
        return found or _from_new_listens(view, profile, n)

    def _social(self, beta: float) -> bool:
        return self.settings.friends or beta > 0


def _from_new_listens(view: GraphView, profile: Profile, n: int) -> list[Candidate]:
    """The build knows none of these items, but others who came after it may."""
    if profile.built or not profile.plays:
        return []
    weights = {
        other.id: shared**2 / (len(other.plays) * len(profile.plays))
        for other in view.changed_profiles()
        if other.id != profile.id and (shared := len(other.plays.keys() & profile.plays.keys()))
    }
    total = sum(weights.values())
    weights = {user: weight / total for user, weight in weights.items()}
    return by_people(view.heard_by(weights, profile.excluded, n), profile)
