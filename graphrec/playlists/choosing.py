"""Choosing the songs of a new playlist."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from graphrec.data.names import bare_title, letters_key
from graphrec.errors import NotBuiltError
from graphrec.models import Query
from graphrec.models.item_filter import ItemFilter
from graphrec.models.view import KnownNames
from graphrec.recommend.novelty import Familiar
from graphrec.recommend.pipeline import POOL
from graphrec.recommend.privacy import VisibleSongs
from graphrec.recommend.songs import (
    SONGS_AN_ARTIST,
    ListMaker,
    list_favourites,
    recommend_by_artist,
)
from graphrec.results import Recommendation
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store.base import Reader, Session
from graphrec.store.songs import has_song_crowd
from graphrec.store.view import CypherView

_VERSION = re.compile(r" (?:[(\[]|- ).*")  # such as "(Live)" or "- 2011 Remaster"


@dataclass(frozen=True)
class Chooser:
    """Chooses for these users. `query.allowed` holds the songs that their player can play."""

    store: Reader
    cache: Cache
    make_list: ListMaker
    users: Sequence[str]
    query: Query

    def choose(self, recent: Mapping[str, date]) -> list[Recommendation]:
        """The best first. Songs of `recent` weeks come only after all others, the oldest first."""
        allowed, n, offered = self.query.allowed, self.query.n, frozenset(recent)
        new = take_varied(self._offer(allowed & ItemFilter(without=offered), n), n)
        if len(new) == n:
            return new
        if offered:
            with collect_notices():  # they were given for the first list
                new += self._offer(allowed & ItemFilter(offered), len(offered))
        known = self.store.read(self._list_known)
        chosen = take_varied(sorted(new + known, key=lambda s: recent.get(s.id, date.min)), n)
        # Known songs take the place of repeats. They make the playlist longer only if that more
        # than doubles it, as for somebody who has heard nearly all of their library.
        if len(chosen) <= 2 * (length := len(take_varied(new, n))):
            chosen = chosen[:length]
        if not {song.id for song in known}.isdisjoint(song.id for song in chosen):
            notice("With few new songs to offer, this playlist brings back known ones.")
        if repeated := sum(song.id in recent for song in chosen):
            notice(f"There is little other music, so recent weeks had {repeated} of these.")
        return chosen

    def _offer(self, allowed: ItemFilter, n: int) -> Iterator[Recommendation]:
        """Recommended songs, then the songs of recommended artists, and last the fill."""
        query = replace(self.query, n=max(POOL, 4 * n), allowed=allowed)
        by_artist = partial(
            recommend_by_artist, self.store, self.cache, self.make_list, self.users, query
        )
        if not self.store.read(has_song_crowd):
            yield from by_artist()
            return
        yield from (s for s in self._list_songs(replace(query, fallback=False)) if not s.fallback)
        songs: list[Recommendation] = []
        with collect_notices():  # they were given for the first list
            if self.store.state().sizes.get("artist"):
                with suppress(NotBuiltError):
                    songs += by_artist()
            songs += self._list_songs(query)
        yield from songs

    def _list_songs(self, query: Query) -> list[Recommendation]:
        songs = self.make_list(query)
        return self.store.read(lambda session: drop_private(session, self.cache, self.users, songs))

    def _list_known(self, session: Session) -> list[Recommendation]:
        view = CypherView(session, self.cache, "song")
        query = replace(self.query, like=(), since=None)
        songs = list_favourites(view, self.cache, self.users, query)
        return drop_hidden(session, self.cache, self.users, songs)


def drop_private(
    session: Session, cache: Cache, users: Sequence[str], songs: Sequence[Recommendation]
) -> list[Recommendation]:
    """Without the songs that these users may not see."""
    visible = VisibleSongs(session, cache, users).select([song.id for song in songs])
    return [song for song in songs if song.id in visible]


def drop_hidden(
    session: Session, cache: Cache, users: Sequence[str], songs: Sequence[Recommendation]
) -> list[Recommendation]:
    """Without what any of the users hides, under any spelling."""
    view = CypherView(session, cache, "song")
    marks = list(map(view.marks, users))
    titles = {song: title for each in marks for song, title in each.song_hides.items()}
    hidden = KnownNames(
        hidden=[name for each in marks for name in each.hides.values()],
        songs=[(name, [titles[song]]) for song, (_, name) in view.artists_of([*titles]).items()],
    )
    admits = Familiar(hidden).admits_song
    return [s for s in songs if s.id not in titles and (not s.artist or admits(s.artist, s.name))]


def take_varied(songs: Iterable[Recommendation], n: int) -> list[Recommendation]:
    """The first `n`, with at most two by an artist, and no song in two versions."""
    chosen: dict[tuple[str, str], Recommendation] = {}
    counts: Counter[str] = Counter()
    for song in songs:
        artist = letters_key(song.artist) if song.artist else song.id
        key = artist, letters_key(_VERSION.sub("", bare_title(song.name)))
        if counts[artist] < SONGS_AN_ARTIST and key not in chosen:
            chosen[key] = song
            counts[artist] += 1
            if len(chosen) == n:
                break
    return list(chosen.values())
