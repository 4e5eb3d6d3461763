"""Answering with one model, from one revision of the graph."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.errors import DataError, NotFoundError, SettingError
from graphrec.models import Model, Query
from graphrec.models.fingerprint import fingerprint
from graphrec.models.visibility import Visibility
from graphrec.recommend import pipeline, social
from graphrec.recommend.lookup import Lookup
from graphrec.results import Match, Person, Recommendation, ResultList
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store import builds, catalogue
from graphrec.store.base import Session
from graphrec.store.view import CypherView

if TYPE_CHECKING:
    from graphrec.models.memory_view import MemoryView

# At the song level, liking an artist stands for their most heard songs.
_SONGS_FOR_AN_ARTIST = 5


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
            self.ready = current == self.built.fingerprint
        else:
            self.ready = builds.is_current(self.model, state, self.level)
        self._session, self._lookup = session, Lookup(session, cache)

    def recommend(self, query: Query) -> ResultList[Recommendation] | None:
        """The list for a stored user or a newcomer."""
        profile = self._newcomer(query) if query.user is None else self._profile(query.user)
        if not self.ready:
            return None
        query = replace(query, level=self.level, profile=profile)
        found = pipeline.recommend(self.model, self.view, query)
        if query.beta and not profile.friends:
            notice("β changes nothing here: this listener has no friends in the graph.")
        if found and found[0].fallback:
            notice(f"Model {self.model.name} found nothing to go on, so these are the most heard.")
        return found

    def load_view(self) -> "tuple[Model, MemoryView] | None":
        """The model, and the whole graph and its build in memory, for the lists of all users."""
        from graphrec.store.fitted import load_view  # the door to Polars

        if not self.ready:
            return None
        changed = self.view.changed_users()
        view = load_view(self._session, self.level, self.built, self.view.visibility, changed)
        return self.model, view

    def similar_users(self, user: str, n: int) -> ResultList[Match] | None:
        """The users most like one."""
        profile = self._profile(user)
        if not self.ready:
            return None
        best = _best(self.model.similar_users(self.view, profile), n)
        return ResultList((Match(key, key, score) for key, score in best.items()), of=Match)

    def similar_items(self, text: str, n: int) -> ResultList[Match] | None:
        """The items most like the one with this id or name."""
        item = self._lookup.item(self.level, text, prefer="id")
        if not self.ready:
            return None
        best = _best(self.model.similar_items(self.view, item), n)
        names = self.view.describe(best)
        return ResultList(
            (Match(key, names[key][0], score) for key, score in best.items()), of=Match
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

    def _newcomer(self, query: Query) -> Profile:
        plays = {item: 1 for text in query.like for item in self._find_liked(text)}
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

    def _find_liked(self, text: str) -> list[str]:
        lookup = self._lookup
        if self.level == "artist":
            return [lookup.item("artist", text, prefer="name")]
        try:
            artist = lookup.item("artist", text, prefer="name")
        except NotFoundError as no_artist:
            try:
                return [lookup.item("song", text, prefer="name")]
            except NotFoundError as no_song:
                raise NotFoundError(f"{no_artist} {no_song}") from None
        if not (songs := catalogue.read_songs_by(self._session, [artist])):
            raise DataError(f"The graph holds no songs by {text!r}. Try --level artist.")
        return sorted(songs, key=lambda song: (-songs[song], song))[:_SONGS_FOR_AN_ARTIST]


def _best(scores: dict[str, float], n: int) -> dict[str, float]:
    keys = sorted(scores, key=lambda key: (-float(f"{scores[key]:.10g}"), key))
    return {key: scores[key] for key in keys[:n]}
