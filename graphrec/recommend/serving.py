"""Answering with one model, from one revision of the graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap
from operator import attrgetter
from typing import TYPE_CHECKING

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError, SettingError
from graphrec.models import Candidate, Model, Query
from graphrec.models.fingerprint import fingerprint
from graphrec.models.view import KnownNames
from graphrec.models.visibility import Visibility
from graphrec.recommend import groups, pipeline, social
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.novelty import Familiar, Sieve, drop_dead_ends
from graphrec.recommend.steering import Steering, SteeringReader
from graphrec.results import Match, Person, Recommendation, ResultList, SimilarItem
from graphrec.runtime.blocks import run_on_threads
from graphrec.runtime.cache import Cache, Recent
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store import builds
from graphrec.store.base import Session
from graphrec.store.view import CypherView

if TYPE_CHECKING:
    from graphrec.models.memory_view import MemoryView

_NAMES_KEPT = 200_000  # about 20 MB


class Recommender:
    """A model with its stored build. Each answer is None if the model must be built first.

    The request is checked before that, so that no mistake waits for a build.
    """

    def __init__(
        self,
        session: Session,
        cache: Cache,
        model: Model,
        level: str | None,
        visibility: Visibility,
        old_data_serves: bool,
    ) -> None:
        state = session.state
        self.level: Level = builds.choose_level(state, level)
        self.model = builds.resolve_settings(model, state, self.level, as_built=True)
        self.built = builds.find_build(self.model, state, self.level)
        self.view = CypherView(session, cache, self.level, self.built, visibility)
        if not model.needs_build:
            self.ready = True
        elif self.built and old_data_serves:
            # Other code would misread the build. A server asks once, not at every request.
            key = "fingerprint", type(model), model.name, self.level
            current = cache.get(key, self.built.token, partial(fingerprint, model))
            self.ready = model.is_built_in or current == self.built.fingerprint
        else:
            self.ready = builds.is_current(self.model, state, self.level)
        self._session, self._cache, self._lookup = session, cache, Lookup(session, cache)

    def recommend(self, query: Query) -> ResultList[Recommendation] | None:
        """The list for a stored user or a newcomer."""
        stored = None if query.user is None else self._profile(query.user)
        steering = self._steer(query)
        profile = stored or self._newcomer(query, steering.liked)
        if not self.ready:
            return None
        query = replace(query, level=self.level, profile=profile)
        familiar = self._familiar(profile)
        found = pipeline.recommend(self.model, self.view, query, familiar, steering)
        if query.beta and not profile.friends:
            notice("β changes nothing here: this listener has no friends in the graph.")
        self._tell_of_gaps(found, query, steering)
        return found

    def blend(self, members: Sequence[str], query: Query) -> ResultList[Recommendation] | None:
        """One fair list for several stored users, of what is new and welcome to them all."""
        query, profiles = replace(query, group=members), list(map(self._profile, members))
        steerings = [self._steer(replace(query, user=member)) for member in members]
        if not self.ready:
            return None
        familiar = list(map(self._familiar, profiles))
        known = dict.fromkeys(item for one in profiles for item in (*one.excluded, *one.loved))

        def list_for(_: None, at: int) -> Sequence[Recommendation]:
            profile, steering = profiles[at], steerings[at]
            others = [*query.exclude, *(item for item in known if item not in profile.plays)]
            own = replace(query, user=profile.id, level=self.level, profile=profile, exclude=others)
            shared = replace(steering, named=[*steering.named, *familiar[1:]])
            with collect_notices():  # each is about one member
                return pipeline.recommend(self.model, self.view, own, familiar[0], shared)

        # One member's list is scored while the store answers for another.
        lists = dict(zip(members, run_on_threads(list_for, None, range(len(members))), strict=True))
        per_artist = self.model.settings.per_artist if self.level == "song" else 0
        found = groups.blend(lists, query.n, per_artist)
        unheard = [name for name, own in lists.items() if all(item.fallback for item in own)]
        if 0 < len(unheard) < len(members):
            notice(f"Model {self.model.name} found nothing to go on for {', '.join(unheard)}.")
        self._tell_of_gaps(found, query, steerings[0])
        return found

    def load_view(self, query: Query) -> "tuple[Model, MemoryView, Steering] | None":
        """The model, and all that the lists of all users need, in memory."""
        from graphrec.store.fitted import load_view  # the door to Polars

        steering = self._steer(query)
        if not self.ready:
            return None
        changed = self.view.changed_users()
        view = load_view(self._session, self.level, self.built, self.view.visibility, changed)
        if steering.tag_index and steering.allowed.only is not None:
            # The lists outlast the session. A song may have no artist.
            steering.tag_index.of(["", *view.data.artists.ids])
        return self.model, view, steering

    def similar_users(self, user: str, n: int) -> ResultList[Match] | None:
        """The users most like one."""
        profile = self._profile(user)
        if not self.ready:
            return None
        if self.model.needs_shared_items:
            profile = drop_dead_ends(self.view, profile)
        if not (best := _best(self.model.similar_users(self.view, profile), n)):
            notice(f"Model {self.model.name} found nothing to go on: nobody is like this listener.")
        return ResultList((Match(key, key, score) for key, score in best.items()), of=Match)

    def similar_items(self, text: str, n: int) -> ResultList[SimilarItem] | None:
        """The items most like the one with this id or name or, if none is, the most heard."""
        item = self._lookup.item(self.level, text, prefer="id")
        if not self.ready:
            return None
        scores, seed = self.model.similar_items(self.view, item), Profile("", {item: 1})
        if self.model.needs_shared_items and not drop_dead_ends(self.view, seed).plays:
            self._tell_of_dead_ends([item], False)
            scores = {}
        sieve = Sieve(self.view, Familiar.of_items(self.view, [item]))
        found = sieve.take(lambda most: list(starmap(Candidate, _best(scores, most).items())), n)
        if not found and (found := sieve.most_heard([item], n)):
            self._tell_of_fallback()
        return ResultList(
            (SimilarItem(one.id, sieve.known[one.id][0], one.score, one.fallback) for one in found),
            of=SimilarItem,
        )

    def suggest_friends(self, user: str, n: int) -> ResultList[Person] | None:
        """People whom a user might befriend."""
        profile = self._profile(user)
        if not self.ready:
            return None
        neighbours = self.model.similar_users(self.view, profile)
        return social.suggest_friends(self.view, profile, neighbours, n)

    def _profile(self, user: str) -> Profile:
        return self._lookup.profile(self.view, user)

    def _steer(self, query: Query) -> Steering:
        return SteeringReader(self.view, self._cache, self._lookup).read(query)

    def _familiar(self, profile: Profile) -> Familiar:
        if not profile.id:
            return Familiar(KnownNames())  # their likes are in the steering
        overlay, token = self.view.overlay, self._session.state.token

        def read() -> Familiar:
            return Familiar(self.view.known_names(profile.id))

        make = partial(Recent[Familiar], _NAMES_KEPT, attrgetter("size"))
        kept = self._cache.get(("familiar", self.level), token, make)
        # What is kept must be true of the stored graph.
        familiar = read() if overlay.has_edits(profile.id) else kept.get(profile.id, read)
        return familiar.with_played(overlay.list_new_names(profile.id))

    def _tell_of_gaps(
        self, found: Sequence[Recommendation], query: Query, steering: Steering
    ) -> None:
        if steering.lone and self.model.needs_shared_items:
            self._tell_of_dead_ends(steering.lone, bool(steering.alike))
        if steering.allowed.only is None:
            if found and found[0].fallback:
                self._tell_of_fallback()
        elif steering.tags and not (steering.allowed.only or query.not_tag or query.in_library):
            notice(
                f"No {self.level} has that tag. A stray one beside stronger tags does not count."
            )
        elif len(found) < query.n and query.fallback:
            notice(
                f"The filters leave {len(found) or 'no'} new {self.level}{'s' * (len(found) != 1)}."
            )

    def _tell_of_fallback(self) -> None:
        notice(f"Model {self.model.name} found nothing to go on, so it lists what is popular.")

    def _tell_of_dead_ends(self, items: Sequence[str], by_tags: bool) -> None:
        names = sorted(repr(name[:100]) for name, _ in self.view.describe(items).values())
        shown = ", ".join(names[:5]) + " and others" * (len(names) > 5)
        if by_tags:
            means = "tags" if self.level == "artist" else "artists and tags"
            notice(f"With under two listeners, these count only by their {means}: {shown}.")
        else:
            notice(f"Passed over, as a placeholder or for having under two listeners: {shown}.")

    def _newcomer(self, query: Query, liked: Sequence[str]) -> Profile:
        plays = dict.fromkeys(liked, 1)
        if query.near is None and query.country is None:
            return Profile("", plays)
        from graphrec.geo.newcomers import locate_newcomer  # the door to pycountry

        mixture, regions = locate_newcomer(query.near, query.country)
        if not self.model.reads_places:
            raise SettingError(
                f"Model {self.model.name} does not use places. Use auto, geo or cult-country."
            )
        if not self._session.state.sizes.get("places"):
            if not plays:
                raise DataError("The graph holds no places. Name a few artists with --like.")
            notice("The graph holds no places, so this list comes from what you like alone.")
        return self.view.visibility.limit_profile(Profile("", plays, (), (), mixture, regions))


def _best(scores: dict[str, float], n: int) -> dict[str, float]:
    keys = sorted(scores, key=lambda key: (-float(f"{scores[key]:.10g}"), key))
    return {key: scores[key] for key in keys[:n]}
