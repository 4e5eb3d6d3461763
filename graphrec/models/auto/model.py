"""`auto` as a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.explain import explain
from graphrec.models.auto.scoring import rank_in_stages
from graphrec.models.auto.settings import AutoSettings
from graphrec.models.auto.view_retriever import ViewRetriever
from graphrec.models.base import Model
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
        with_friends = self.settings.friends or query.beta > 0
        retriever = ViewRetriever(view, artifacts, query.profile, with_friends)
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
        return found or _score_by_new_listens(view, query)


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
