"""`auto` as a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.explain import explain
from graphrec.models.auto.matrix_retriever import MatrixRetriever, read_context
from graphrec.models.auto.scoring import rank_in_stages
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.auto.view_retriever import ViewRetriever
from graphrec.models.base import Model, Ranked
from graphrec.models.fitted import Fitted
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.runtime.threads import one_thread

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class Auto(Model[AutoSettings]):
    """Ranks candidates from every signal that the data has."""

    settings_type = AutoSettings
    reads = frozenset({"friends", "tags", "regions", "coordinates"})
    takes_beta = True
    _sees_exact_coordinates = True  # it fits mixtures to them, and keeps those coarse

    def search_space(self) -> dict[str, Sequence[object]]:
        return {"factors": (0, 64, 128, 256), "lessons": (3000, 6000, 12000)}

    def fit(self, data: Dataset) -> Fitted:
        from graphrec.models.auto.training import fit_auto  # the door to scikit-learn

        return fit_auto(data, self.settings)

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        artifacts = view.load_arrays(Artifacts)
        retriever = ViewRetriever(view, artifacts, query.profile, self._with_friends(query))
        found: list[Candidate] = []
        with one_thread():
            context = retriever.read_context()
            for scoring, best in rank_in_stages(artifacts, context, retriever, query.n, query.beta):
                features = scoring.features
                found += map(
                    Candidate,
                    retriever.ids(features.items[best]),
                    scoring.values[best].tolist(),
                    explain(scoring, best, retriever) if query.explain else ([] for _ in best),
                    features.listeners[best].tolist(),
                )
        for item in found:  # an item with no reason that may be shown counts as a fallback
            item.fallback = [why.kind for why in item.because] == ["popular"]
        return found or _score_by_new_listens(view, query)

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        artifacts, n = Artifacts(fitted.arrays), max(sizes)
        ranked = Ranked(np.full((len(rows), n), -1, np.int32), np.zeros((len(rows), n)))
        with one_thread():
            for row, items, scores in zip(rows.tolist(), *ranked, strict=True):
                context = read_context(data, fitted, artifacts, row, self._with_friends(query))
                retriever, end = MatrixRetriever(fitted, artifacts, context), 0
                for scoring, best in rank_in_stages(artifacts, context, retriever, n, query.beta):
                    span, end = slice(end, end + len(best)), end + len(best)
                    items[span], scores[span] = scoring.features.items[best], scoring.values[best]
        return ranked.cut(sizes)

    def _with_friends(self, query: Query) -> bool:
        return self.settings.friends or query.beta > 0


def _score_by_new_listens(view: GraphView, query: Query) -> list[Candidate]:
    """The build knows none of this user's items, but others who came after it may."""
    profile = query.profile
    if profile.built or not profile.plays:
        return []
    weights = {
        other.id: shared**2 / (len(other.plays) * len(profile.plays))
        for other in view.profiles(view.changed_users())
        if other.id != profile.id and (shared := len(other.plays.keys() & profile.plays.keys()))
    }
    total = sum(weights.values())
    return view.heard_by({user: weight / total for user, weight in weights.items()}, query)
