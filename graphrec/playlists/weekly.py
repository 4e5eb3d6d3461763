"""One playlist a week: made at the first request, and the same from then on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from hashlib import sha256
from itertools import count

from graphrec.errors import DataError, SettingError
from graphrec.models import Query
from graphrec.models.item_filter import ItemFilter
from graphrec.playlists.choosing import Chooser, drop_hidden, drop_private, take_varied
from graphrec.playlists.ordering import order_songs
from graphrec.playlists.tracks import read_songs_by_source
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.songs import ListMaker, explain_no_songs, renumber
from graphrec.results import Recommendation
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store import catalogue
from graphrec.store.base import Reader, Session
from graphrec.store.playlists import Offered, Playlist
from graphrec.store.view import CypherView

RECENT = timedelta(weeks=12)
LONGEST_PLAYLIST = 1000


@dataclass(frozen=True)
class Planner:
    """Finds or makes the playlists of one request. It writes nothing."""

    store: Reader
    cache: Cache
    query: Query
    week: date
    typed: Sequence[str]  # what else tells this request from others: the model and `since`

    def __post_init__(self) -> None:
        if (n := self.query.n) > LONGEST_PLAYLIST:
            raise SettingError(f"A playlist holds at most {LONGEST_PLAYLIST:,} songs, not {n:,}.")

    def read_sources(self, session: Session) -> dict[str, set[str]]:
        """The library's songs, by where they can be played."""
        token = session.state.token
        return self.cache.get("songs by source", token, lambda: read_songs_by_source(session))

    def find(self, users: Sequence[str], source: str | None) -> Playlist:
        """The stored playlist, less what is now hidden, private or gone. With none, it is empty.

        A week can have several, if the first has under half of its songs on `source`.
        """

        def read(session: Session) -> Playlist:
            for user in users:
                Lookup(session, self.cache).user(user)
            sources, offered = self.read_sources(session), self._read_offered(session)
            for number in count():
                key = f"{self._digest(users, bool(sources))}/{number}"
                if not (songs := offered.read(session, key, self.week)):
                    break
                songs = drop_hidden(session, self.cache, users, songs)
                songs = _drop_former_friends(CypherView(session, self.cache, "song"), users, songs)
                if sources:
                    songs = [s for s in songs if any(s.id in ids for ids in sources.values())]
                else:
                    songs = drop_private(session, self.cache, users, songs)
                usable = sum(not source or song.id in sources.get(source, ()) for song in songs)
                if songs and 2 * usable >= len(songs):
                    break
            return Playlist(key, self.week, users, renumber(take_varied(songs, self.query.n)))

        return self.store.read(read)

    def make(self, empty: Playlist, make_list: ListMaker, source: str | None) -> Playlist:
        """Fill a playlist that `find` gave. Where there is a library, the songs come from that."""
        users, query = empty.users, self.query
        if sources := self.store.read(self.read_sources):
            query = replace(query, in_library=True)
        if source:
            query = replace(query, allowed=ItemFilter(frozenset(sources.get(source, ()))))
        weeks = sorted(self.store.read(self._read_offered).find_weeks(users))
        recent = {
            song: week for song, week in weeks if timedelta() < abs(week - self.week) <= RECENT
        }
        if not (songs := Chooser(self.store, self.cache, make_list, users, query).choose(recent)):
            raise DataError(explain_no_songs(self.query))
        if len(songs) < query.n:
            notice(f"With at most two songs an artist, the playlist has only {len(songs)}.")

        def order(session: Session) -> list[Recommendation]:
            credits = catalogue.read_credits(session, [song.id for song in songs])
            # A song with no artist counts as its own. The space keeps it apart from artists' ids.
            artists = [credits[s.id][0] if s.id in credits else f" {s.id}" for s in songs]
            return [songs[at].without_strangers() for at in order_songs(session, artists)]

        return replace(empty, songs=renumber(self.store.read(order)))

    def _read_offered(self, session: Session) -> Offered:
        return self.cache.get("playlists", session.state.token, lambda: Offered(session))

    def _digest(self, users: Sequence[str], has_library: bool) -> str:
        """The same for all requests that get the same playlist."""
        query = self.query
        lists = query.like, query.unlike, query.tag, query.not_tag
        names = [sorted({text.strip().casefold() for text in texts}) for texts in lists]
        asked = users, has_library, names, query.n, query.beta, query.discover, self.typed
        return sha256(json.dumps(asked).encode()).hexdigest()[:20]


def _drop_former_friends(
    view: CypherView, users: Sequence[str], songs: Sequence[Recommendation]
) -> list[Recommendation]:
    """Without the reasons that name somebody who is no longer a friend, or no longer shares."""
    friends = set().union(*view.friends_of(users).values())
    friends.intersection_update(view.overlay.list_sources(users, friends))
    return [
        replace(song, because=[r for r in song.because if r.kind != "friend" or r.id in friends])
        for song in songs
    ]
