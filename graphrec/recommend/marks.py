"""Listing what a user hides, loves or says that they know."""

from collections.abc import Mapping
from typing import Literal

from graphrec.data.vocabulary import LEVELS
from graphrec.recommend.lookup import Lookup
from graphrec.results import MarkedItem, ResultList
from graphrec.runtime.cache import Cache
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.history import read_played
from graphrec.store.recent import read_timed_plays
from graphrec.store.view import CypherView

Mark = Literal["hide", "love"]


def list_marked(session: Session, cache: Cache, mark: Mark, user: str) -> ResultList[MarkedItem]:
    """Artists and then songs, each by name."""
    view = CypherView(session, cache, "song")
    marks = view.marks(Lookup(session, cache).user(user))
    artists, songs = marks[:2] if mark == "hide" else marks[2:4]
    return _to_items(artists, songs, view.artists_of([*songs]))


def list_known(session: Session, user: str) -> ResultList[MarkedItem]:
    """What rests on one play with no time, as "I know this" leaves it. In the same order."""
    overlay, plays, single = session.overlay, {}, {}
    for level in LEVELS:
        plays[level] = overlay.update_plays(user, level, read_played(session, level, user))
        timed = set(overlay.count_since(user, level, 0))
        for _, stored in read_timed_plays(session, level, user):
            timed.update(stored.count_since(0))
        single[level] = {key for key, count in plays[level].items() if count == 1} - timed
    credits = catalogue.read_credits(session, [*plays["song"]])
    alone = single["artist"] - {artist for artist, _ in credits.values()}
    artists = catalogue.read_names(session, schema.ARTIST, alone)
    return _to_items(artists, catalogue.read_names(session, schema.SONG, single["song"]), credits)


def _to_items(
    artists: Mapping[str, str], songs: Mapping[str, str], credits: Mapping[str, tuple[str, str]]
) -> ResultList[MarkedItem]:
    names = {song: name for song, (_, name) in credits.items()}
    found = [MarkedItem("artist", key, name, None) for key, name in artists.items()]
    found += (MarkedItem("song", key, title, names.get(key)) for key, title in songs.items())
    found.sort(key=lambda item: (item.kind, f"{item.artist or ''} {item.name}".casefold(), item.id))
    return ResultList(found, of=MarkedItem)
