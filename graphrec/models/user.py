"""User-based models: what the most similar users heard, whatever makes them similar."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec import similarity
from graphrec.data.limits import counted_friends
from graphrec.data.profile import Profile
from graphrec.geo.coarsening import coarsen_mixtures
from graphrec.models.base import Model, Ranked, rank_by_sums
from graphrec.models.edges import neighbours_to_store
from graphrec.models.fitted import USER_EDGES, Arrays, Fitted, key_by_id, take_ids
from graphrec.models.measures import Measure, create_measure
from graphrec.models.people import People, find_people
from graphrec.models.query import Query
from graphrec.models.rescaling import needs_rescaling, rescale_friends, rescale_friends_in_block
from graphrec.models.user_settings import UserSettings, choose_settings_class
from graphrec.models.view import Candidate, GraphView
from graphrec.runtime.progress import notice
from graphrec.similarity.ties import round_scores

if TYPE_CHECKING:
    from graphrec.data.dataset import Dataset


class UserNeighbours(Model[UserSettings]):
    """An item scores the summed similarities of the neighbours who heard it."""

    takes_beta = True
    reads_live = frozenset({"friends"})
    _sees_exact_coordinates = True

    @classmethod
    def settings_for(cls, name: str) -> type[UserSettings]:
        return choose_settings_class(name)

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

    @property
    def measure(self) -> Measure:
        """The similarity that the model's name and settings stand for."""
        return create_measure(self.name, self.settings)

    @property
    def reads(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({"friends", *self.measure.reads})

    def fit(self, data: Dataset) -> Fitted:
        people, neighbours = find_people(data), self.settings.neighbours
        self.measure.check(people)
        if data.test_users is None:  # a build, not an evaluation
            k = neighbours_to_store(neighbours, len(data.users))
            return Fitted({USER_EDGES: self.measure.nearest(people, k)}, {}, people.to_arrays())
        if neighbours == "all":  # `score_block` works them out, a block at a time
            return Fitted()
        return Fitted({USER_EDGES: self.measure.nearest(people, neighbours)})

    def score(self, view: GraphView, query: Query) -> list[Candidate]:
        profile = query.profile
        weights = self.similar_users(view, profile)
        if note := self.measure.note(profile):
            notice(note)
        if profile.friends and needs_rescaling(query.beta, self._as_in_paper):
            similarities = self._compare(profile, view.profiles(counted_friends(profile.friends)))
            weights = rescale_friends(weights, similarities, query.beta, self._as_in_paper)
        if self.settings.score == "grow":
            weights = dict.fromkeys(self._grow_neighbourhood(view, profile, weights, query.n), 1.0)
        else:
            powers = ((user, weight**self.settings.q) for user, weight in weights.items())
            weights = {user: power for user, power in powers if power > 0}
        return view.heard_by(weights, query)

    def score_block(
        self, data: Dataset, fitted: Fitted, rows: NDArray, sizes: Sequence[int], query: Query
    ) -> list[Ranked]:
        people = find_people(data)
        if USER_EDGES in fitted.user_edges:
            weights = fitted.user_edges[USER_EDGES][rows]
        else:
            weights = self.measure.nearest_to(people, rows, len(people.users))
        if needs_rescaling(query.beta, self._as_in_paper):
            users, friends = data.friends[rows].nonzero()
            similarities = self.measure.pairs(people, rows[users], friends)
            weights = rescale_friends_in_block(
                weights, users, friends, similarities, query.beta, self._as_in_paper
            )
        if self.settings.score == "grow":
            ranks = self._break_ties(people, rows, weights)
            grown = similarity.top_grown(
                ranks, data.heard, data.excluded[rows], data.tie_rank, sizes
            )
            return [Ranked(*best) for best in grown]
        weights.data **= self.settings.q
        return rank_by_sums(weights, data.heard, data, rows, sizes)

    def count_cells(self, data: Dataset, rows: NDArray) -> NDArray | None:
        return np.full(len(rows), len(data.users)) if self.settings.neighbours == "all" else None

    def similar_users(self, view: GraphView, profile: Profile) -> dict[str, float]:
        """The stored edges or, for a profile that the build never saw, what they would be."""
        # The stored edges and mixtures hold exact distances, which a coarse view must not reveal.
        coarse = view.visibility.coordinates and not view.visibility.exact
        if profile.built and not coarse:
            return view.neighbours(profile.id)
        changed = view.profiles([user for user in view.changed_users() if user != profile.id])
        people = view.load_arrays(_read_coarse_people if coarse else People.from_arrays)
        people = people.updated([profile, *changed])
        k = len(people.users) if self.settings.neighbours == "all" else self.settings.neighbours
        nearest = self.measure.nearest_to(people, people.users.rows([profile.id]), k)
        return key_by_id(people.users, nearest.indices, nearest.data)

    @property
    def _as_in_paper(self) -> bool:
        return self.settings.friends == "paper"

    def _compare(self, profile: Profile, others: Sequence[Profile]) -> dict[str, float]:
        people, ids = People.of([profile, *others]), [other.id for other in others]
        rows = people.users.rows(ids)
        own = np.full_like(rows, people.users.row[profile.id])
        return dict(zip(ids, self.measure.pairs(people, own, rows).tolist(), strict=True))

    def _grow_neighbourhood(
        self, view: GraphView, profile: Profile, weights: Mapping[str, float], n: int
    ) -> list[str]:
        """The nearest neighbours, added one by one until they have n items new to the user."""
        people = People.of([profile, *map(Profile, weights)])
        row = people.users.rows([profile.id])
        ranks = self._break_ties(people, row, _as_row(people, weights))
        waiting = take_ids(people.users, ranks.indices[np.argsort(-ranks.data)])
        excluded = set(profile.excluded)
        taken: list[str] = []
        offered: set[str] = set()
        while len(taken) < len(waiting) and len(offered) < n:
            batch = waiting[len(taken) : 2 * len(taken) + 4]
            heard = view.items_of(batch)
            for user in batch:
                if len(offered) < n:
                    taken.append(user)
                    offered.update(i for i in set(heard[user]) - excluded if i in view.allowed)
        return taken

    def _break_ties(self, people: People, users: NDArray, weights: csr_array) -> csr_array:
        """The weights as ranks within each row: the nearest is highest, and no two are equal."""
        ranks = weights.sorted_indices()
        for row in range(len(users)):
            span = slice(*ranks.indptr[row : row + 2])
            ties = self.measure.tie_keys(people, users[[row]], ranks.indices[span])
            order = np.lexsort((ties, -round_scores(ranks.data[span])))
            ranks.data[span][order] = np.arange(len(order), 0, -1)
        return ranks


def _read_coarse_people(arrays: Arrays) -> People:
    return People.from_arrays({**arrays, "mixtures": coarsen_mixtures(arrays["mixtures"])})


def _as_row(people: People, weights: Mapping[str, float]) -> csr_array:
    columns = people.users.rows(list(weights))
    parts = list(weights.values()), columns, [0, len(columns)]
    return csr_array(parts, shape=(1, len(people.users)), dtype=float)
