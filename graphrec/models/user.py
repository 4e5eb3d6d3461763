"""User-based models: what the most similar users heard, whatever makes them similar."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from graphrec.data.limits import counted_friends
from graphrec.data.profile import Profile
from graphrec.models.base import Fitted, Model, Ranked
from graphrec.models.rescaling import rescaled, rescales, with_friends
from graphrec.models.user_settings import UserSettings, settings_of
from graphrec.models.view import Candidate, GraphView, Reached, Reason
from graphrec.runtime.progress import notice

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array

    from graphrec.data.dataset import Dataset
    from graphrec.models.measures import Measure
    from graphrec.models.people import People

PART = "user"


class UserNeighbours(Model[UserSettings]):
    takes_beta = True

    @classmethod
    def settings_for(cls, name: str) -> type[UserSettings]:
        return settings_of(name)

    def search_space(self) -> dict[str, Sequence[object]]:
        space: dict[str, Sequence[object]] = {
            "neighbours": (25, 50, 100, 200, 400),
            "alpha": (0, 0.25, 0.5, 0.75),
            "counts": (False, True),
            "shrink": (0, 10, 50),
            "scale": (1, 10, 100, 1000),
            "q": (1, 2, 3, 4, 5),
        }
        return {key: space[key] for key in space if key in type(self.settings).model_fields}

    @cached_property
    def measure(self) -> Measure:
        from graphrec.models.measures import measure_of

        return measure_of(self.name, self.settings)

    def fit(self, data: Dataset) -> Fitted:
        self.measure.check(data.people)
        if self.settings.neighbours == "all":
            return Fitted()
        return Fitted({PART: self.measure.nearest(data.people, self.settings.neighbours)})

    def build(self, data: Dataset) -> Fitted:
        from graphrec.models.edges import neighbours_to_store

        self.measure.check(data.people)
        k = neighbours_to_store(self.settings.neighbours, len(data.users))
        return Fitted({PART: self.measure.nearest(data.people, k)}, {}, data.people.to_arrays())

    def rank(self, data: Dataset, fitted: Fitted, rows: NDArray, n: int, beta: float) -> Ranked:
        return self.rank_each(data, fitted, rows, [n], beta)[0]

    def rank_each(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], beta: float
    ) -> list[Ranked]:
        from graphrec.similarity.scoring import top_grown, top_sums

        people = data.people
        if PART in fitted.user_edges:
            weights = fitted.user_edges[PART][rows]
        else:
            weights = self.measure.nearest_to(people, rows, len(people.users))
        if self._rescales(beta):
            users, friends = data.friends[rows].nonzero()
            alike = self.measure.pairs(people, rows[users], friends)
            weights = rescaled(weights, users, friends, alike, beta, self._literal)
        rules = data.heard, data.excluded[rows], data.tie_rank
        if self.settings.score == "grow":
            turns = self._in_turn(people, rows, weights)
            return [Ranked(*grown) for grown in top_grown(turns, *rules, sizes)]
        weights.data **= self.settings.q
        items, scores = top_sums(weights, *rules, max(sizes))
        return [Ranked(items[:, :n], scores[:, :n]) for n in sizes]

    def serve(self, view: GraphView, profile: Profile, n: int, beta: float) -> list[Candidate]:
        weights = self.neighbours_of(view, profile)
        if self.name not in ("user", "cf") and (note := self.measure.note(profile)):
            notice(note)
        if profile.friends and self._rescales(beta):
            alike = self._alike(profile, view.profiles(counted_friends(profile.friends)))
            weights = with_friends(weights, alike, beta, self._literal)
        if self.settings.score == "grow":
            weights = dict.fromkeys(self._grown(view, profile, weights, n), 1.0)
        else:
            powers = ((user, weight**self.settings.q) for user, weight in weights.items())
            weights = {user: power for user, power in powers if power > 0}
        return by_people(view.heard_by(weights, profile.excluded, n), profile)

    def neighbours_of(self, view: GraphView, profile: Profile) -> dict[str, float]:
        """The stored edges or, for a profile that the build never saw, what they would be."""
        if profile.built:
            return view.neighbours(profile.id, PART)
        from graphrec.models.people import People

        changed = [other for other in view.changed_profiles() if other.id != profile.id]
        people = view.load_arrays(People.from_arrays).updated([profile, *changed])
        k = len(people.users) if self.settings.neighbours == "all" else self.settings.neighbours
        return _by_id(people, self.measure.nearest_to(people, people.users.rows([profile.id]), k))

    @property
    def _literal(self) -> bool:
        return self.settings.friends == "paper"

    def _rescales(self, beta: float) -> bool:
        return rescales(beta, self._literal)

    def _alike(self, profile: Profile, others: Sequence[Profile]) -> dict[str, float]:
        if self.name == "user":  # importing SciPy would double the time of a command
            taste = self.settings.model_dump(include={"alpha", "counts", "shrink"})
            return {other.id: _taste(profile.plays, other.plays, **taste) for other in others}
        import numpy as np

        from graphrec.models.people import People

        people, ids = People.of([profile, *others]), [other.id for other in others]
        rows = people.users.rows(ids)
        alike = self.measure.pairs(people, np.full_like(rows, people.users.row[profile.id]), rows)
        return dict(zip(ids, alike.tolist(), strict=True))

    def _grown(
        self, view: GraphView, profile: Profile, weights: Mapping[str, float], n: int
    ) -> list[str]:
        """The nearest neighbours who together offer n unknown items."""
        from graphrec.models.people import People

        people = People.of([Profile(user) for user in (profile.id, *weights)])
        row = people.users.rows([profile.id])
        turns = _by_id(people, self._in_turn(people, row, _as_row(people, weights)))
        waiting = sorted(turns, key=turns.__getitem__, reverse=True)
        excluded = set(profile.excluded)
        taken: list[str] = []
        offered: set[str] = set()
        while len(taken) < len(waiting) and len(offered) < n:
            batch = waiting[len(taken) : 2 * len(taken) + 4]
            heard = {other.id: other.plays for other in view.profiles(batch)}
            for user in batch:
                if len(offered) < n:
                    taken.append(user)
                    offered.update(heard[user].keys() - excluded)
        return taken

    def _in_turn(self, people: People, users: NDArray, weights: csr_array) -> csr_array:
        """Weights that keep each row's order and leave no tie."""
        import numpy as np

        from graphrec.similarity.ties import rounded

        turns = weights.sorted_indices()
        for row in range(len(users)):
            span = slice(*turns.indptr[row : row + 2])
            ties = self.measure.tie_keys(people, users[[row]], turns.indices[span])
            order = np.lexsort((ties, -rounded(turns.data[span])))
            turns.data[span][order] = np.arange(len(order), 0, -1)
        return turns


def by_people(reached: Sequence[Reached], profile: Profile) -> list[Candidate]:
    """Each item with the friends and neighbours who led to it."""
    friends = set(profile.friends)

    def because(item: Reached) -> list[Reason]:
        return [
            Reason("friend" if user in friends else "neighbour", user, user, share)
            for user, share in item.via.items()
        ]

    return [
        Candidate(item.id, item.name, item.listeners, item.score, because(item)) for item in reached
    ]


def _taste(
    mine: Mapping[str, int], theirs: Mapping[str, int], alpha: float, counts: bool, shrink: float
) -> float:
    """`measures.Taste` for one pair."""
    if not counts:
        mine, theirs = dict.fromkeys(mine, 1), dict.fromkeys(theirs, 1)
    shared = sum(mine[item] * theirs[item] for item in mine.keys() & theirs.keys())
    own, other = (sum(plays**2 for plays in row.values()) for row in (mine, theirs))
    return shared / (own**alpha * other ** (1 - alpha) + shrink) if shared else 0.0


def _as_row(people: People, weights: Mapping[str, float]) -> csr_array:
    from scipy.sparse import csr_array

    columns = people.users.rows(list(weights))
    parts = list(weights.values()), columns, [0, len(columns)]
    return csr_array(parts, shape=(1, len(people.users)), dtype=float)


def _by_id(people: People, row: csr_array) -> dict[str, float]:
    ids = (people.users.ids[column] for column in row.indices)
    return dict(zip(ids, row.data.tolist(), strict=True))
