"""Which songs may be chosen for whom. A title that one person alone has heard is private."""

from collections.abc import Collection, Sequence
from functools import cached_property

from graphrec.runtime.cache import Cache
from graphrec.store import catalogue
from graphrec.store.base import Session
from graphrec.store.library import read_playable
from graphrec.store.overlay import NO_OVERLAY
from graphrec.store.songs import read_artists_of_shared_songs, read_shared_songs
from graphrec.store.view import CypherView


class VisibleSongs:
    """The songs that a list for these users may name.

    They are the library's, a research set's, those with two listeners, and those heard by one of
    the users or by a friend of them all. For members, the stricter rule of `Consent` holds too.
    """

    def __init__(self, session: Session, cache: Cache, users: Sequence[str]) -> None:
        self._session, self._cache, self._users = session, cache, users

    def select(self, songs: Collection[str]) -> set[str]:
        """Those of these songs that are visible."""
        rest = set(songs) - read_playable(self._session, self._cache, "song")
        rest -= read_shared_songs(self._session, rest)
        visible = {song for song in songs if song not in rest or song in self._heard}
        if (overlay := self._session.overlay) is NO_OVERLAY:
            return visible
        known = CypherView(self._session, self._cache, "song").describe(visible)
        listeners = {song: count for song, (_, count) in known.items()}
        return set(overlay.select_visible("song", listeners, self._users))

    def list_artists(self) -> frozenset[str]:
        """The artists who have a visible song."""
        session = self._session
        key, token = "artists of shared songs", session.state.token
        shared = self._cache.get(key, token, lambda: read_artists_of_shared_songs(session))
        credits = catalogue.read_credits(session, [*self._heard]).values()
        return (
            shared
            | read_playable(session, self._cache, "artist")
            | {artist for artist, _ in credits}
        )

    @cached_property
    def _heard(self) -> set[str]:
        if not self._users:
            return set()
        view = CypherView(self._session, self._cache, "song")
        friends = set.intersection(*map(set, view.friends_of(self._users).values()))
        sources = {*self._session.overlay.list_sources(self._users, friends), *self._users}
        return set().union(*view.items_of([*sources]).values())
