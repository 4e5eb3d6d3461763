"""What `auto` offers to some listeners of a view: candidates first, and reasons on demand."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from graphrec.data.profile import Profile
from graphrec.models.auto.artifacts import Artifacts
from graphrec.models.auto.evidence import Evidence
from graphrec.models.auto.explain import Explainer
from graphrec.models.auto.listing import Listing, Stage
from graphrec.models.auto.matrix_retriever import MatrixRetriever
from graphrec.models.auto.retrieval import DEPTH, Retriever
from graphrec.models.auto.rows import Rows
from graphrec.models.auto.scoring import Scoring
from graphrec.models.auto.view_reader import ViewReader
from graphrec.models.base import Offers
from graphrec.models.query import Query
from graphrec.models.view import Candidate, GraphView
from graphrec.runtime.threads import one_thread


class AutoOffers(Offers):
    """The queries differ only in their profiles. Several need a view in memory."""

    def __init__(
        self, view: GraphView, queries: Sequence[Query], n: int, use_friends: bool
    ) -> None:
        self._view, self._queries, self._n = view, queries, n
        artifacts, profiles = view.load_arrays(Artifacts), [query.profile for query in queries]
        trends = artifacts.trends
        self._today = trends.find_today(view.find_latest_time()) if trends else None
        with one_thread():
            retriever: Retriever
            if matrices := view.matrices:
                edges, newer = MatrixRetriever.renumber(*matrices, artifacts)
                retriever, self._reader = edges, ViewReader(view, artifacts, newer)
                batch = self._reader.read_batch(profiles, use_friends)
                first = Scoring(Evidence(artifacts, batch, retriever, DEPTH))
            else:
                (profile,) = profiles
                make = partial(_score_one, view, artifacts, profile, use_friends)
                # No slider changes the evidence, so a moved one finds it here.
                first, reader = view.remember((_to_key(profile), use_friends), make)
                retriever = self._reader = reader.with_view(view)
            is_fresh = bool(trends and self._today and trends.is_fresh(self._today))
            self._listing = Listing(first, retriever, queries[0], is_fresh)
            self._listing.extend(np.arange(len(queries)), n)
        self._origins: list[dict[str, tuple[Stage, int]]] = [{} for _ in queries]

    def best(self, at: int, n: int) -> list[Candidate]:
        if n > self._n:
            with one_thread():
                self._listing.extend([at], n)
        found: list[Candidate] = []
        is_fallback = bool(self._listing.is_fallback[at])
        for stage, candidates, items, scores in self._listing.stretches[at]:
            best = candidates[: n - len(found)]
            ids = self._reader.ids(items[: len(best)])
            listeners = stage.scoring.evidence.listeners[best].astype(int).tolist()
            rows = zip(ids, scores.tolist(), listeners, strict=False)
            found += [Candidate(key, score, [], count, is_fallback) for key, score, count in rows]
            self._origins[at] |= {
                key: (stage, one) for key, one in zip(ids, best.tolist(), strict=True)
            }
        if is_fallback or not found:
            return _score_by_new_listens(self._view, self._queries[at], n) or found
        return found

    def explain(self, listed: Sequence[Sequence[Candidate]]) -> None:
        by_stage, stages = defaultdict(list), {}
        for origins, items in zip(self._origins, listed, strict=True):
            for item in items:
                if not item.because and item.id in origins:
                    stage, candidate = origins[item.id]
                    stages[id(stage)] = stage
                    by_stage[id(stage)].append((candidate, item))
        with one_thread():
            for key, rows in by_stage.items():
                chosen, items = zip(*sorted(rows, key=itemgetter(0)), strict=True)
                explainer = Explainer(stages[key], np.array(chosen), self._reader, self._today)
                friends = self._read_friends(stages[key].users)
                explainer.explain(items, friends, self._queries[0].name_strangers)

    def _read_friends(self, users: Sequence[int]) -> Rows:
        """All their friends whom the build knows. The evidence may leave some out."""
        row = self._reader.artifacts.users.row
        circles = (self._queries[at].profile.friends for at in users)
        return Rows.join(
            [[row[friend] for friend in circle if friend in row] for circle in circles]
        )


def _score_one(
    view: GraphView, artifacts: Artifacts, profile: Profile, use_friends: bool
) -> tuple[Scoring, ViewReader]:
    reader = ViewReader(view, artifacts)
    batch = reader.read_batch([profile], use_friends)
    return Scoring(Evidence(artifacts, batch, reader, DEPTH)), reader.with_view(None)


def _to_key(profile: Profile) -> tuple:
    """All of a profile that its evidence depends on."""
    lists = profile.plays.items(), profile.friends, profile.hidden, profile.mixture or ()
    return profile.id, profile.built, *map(tuple, (*lists, profile.regions.items()))


def _score_by_new_listens(view: GraphView, query: Query, n: int) -> list[Candidate]:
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
    shares = {user: weight / total for user, weight in weights.items()}
    return view.heard_by(shares, replace(query, n=n))
