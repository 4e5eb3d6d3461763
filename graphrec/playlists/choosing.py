"""Choosing the songs of a new playlist."""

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
from graphrec.recommend.songs import (
    SONGS_AN_ARTIST,
    Ask,
    list_favourites,
    names_a_friend,
    recommend_by_artist,
)
from graphrec.results import Recommendation
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store.base import Session, Store
from graphrec.store.songs import has_song_crowd
from graphrec.store.view import CypherView


@dataclass(frozen=True)
class Chooser:
    """Chooses for these users. `query.allowed` holds the songs that their player can play."""

    store: Store
    cache: Cache
    ask: Ask
    users: Sequence[str]
    query: Query

    def choose(self, recent: Mapping[str, date]) -> list[Recommendation]:
        """The best first. Songs of `recent` weeks come only after all others, the oldest first."""
        query, offered = self.query, frozenset(recent)
        n = query.n
        chosen = take_varied(self._offer(query.allowed & ItemFilter(without=offered), n), n)
        if len(chosen) < n and offered:
            with collect_notices():
                again = self._offer(query.allowed & ItemFilter(offered), len(offered))
                repeats = sorted(again, key=lambda song: recent[song.id])
            chosen = take_varied(chosen + repeats, n)
        if 2 * len(chosen) < n:
            # Who has heard nearly all of their library would get the same few songs every week.
            songs = chosen + self.store.read(self._list_known)
            mixed = take_varied(sorted(songs, key=lambda s: recent.get(s.id, date.min)), n)
            if 2 * len(chosen) < len(mixed):
                chosen = mixed
                notice("With few new songs to offer, this playlist brings back known ones.")
        if repeated := sum(song.id in recent for song in chosen):
            notice(f"There is little other music, so recent weeks had {repeated} of these.")
        return chosen

    def _offer(self, allowed: ItemFilter, n: int) -> Iterator[Recommendation]:
        """Matches among songs, then songs by artist, and last the most heard."""
        query = replace(self.query, n=max(POOL, 4 * n), allowed=allowed)
        by_artist = partial(
            recommend_by_artist, self.store, self.cache, self.ask, self.users, query
        )
        if not self.store.read(has_song_crowd):
            yield from by_artist()
            return
        yield from (s for s in self._ask_songs(replace(query, fallback=False)) if not s.fallback)
        songs: list[Recommendation] = []
        with collect_notices():  # they were given for the first list
            if self.store.state().sizes.get("artist"):
                with suppress(NotBuiltError):
                    songs += by_artist()
            songs += self._ask_songs(query)
        yield from songs

    def _ask_songs(self, query: Query) -> list[Recommendation]:
        """Not those of one stranger, with whom one song in common would bring a whole history."""
        songs = self.ask(query)
        known = self.store.read(
            lambda session: CypherView(session, self.cache, "song").describe([s.id for s in songs])
        )
        shared = {song for song, (_, listeners) in known.items() if listeners > 1}
        return [s for s in songs if query.in_library or s.id in shared or names_a_friend(s)]

    def _list_known(self, session: Session) -> list[Recommendation]:
        view = CypherView(session, self.cache, "song")
        songs = list_favourites(view, self.cache, self.users, replace(self.query, like=()))
        return drop_hidden(session, self.cache, self.users, songs)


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
    """The first `n`, with at most two by an artist, and no song twice under two ids."""
    chosen: dict[tuple[str, str], Recommendation] = {}
    counts: Counter[str] = Counter()
    for song in songs:
        artist = letters_key(song.artist) if song.artist else song.id
        key = artist, letters_key(bare_title(song.name))
        if counts[artist] < SONGS_AN_ARTIST and key not in chosen:
            chosen[key] = song
            counts[artist] += 1
            if len(chosen) == n:
                break
    return list(chosen.values())
