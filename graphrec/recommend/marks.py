"""Listing what a user hides or loves."""

from collections.abc import Mapping
from typing import Literal

from graphrec.recommend.lookup import Lookup
from graphrec.results import MarkedItem, ResultList
from graphrec.runtime.cache import Cache
from graphrec.store.base import Session
from graphrec.store.view import CypherView

Mark = Literal["hide", "love"]


def list_marked(session: Session, cache: Cache, mark: Mark, user: str) -> ResultList[MarkedItem]:
    """Artists and then songs, each by name."""
    view = CypherView(session, cache, "song")
    marks = view.marks(Lookup(session, cache).user(user))
    artists, songs = marks[:2] if mark == "hide" else marks[2:4]
    return to_marked_items(artists, songs, view.artists_of([*songs]))


def to_marked_items(
    artists: Mapping[str, str], songs: Mapping[str, str], credits: Mapping[str, tuple[str, str]]
) -> ResultList[MarkedItem]:
    """These artists and songs, each by its id, in the order of a list of marks."""
    names = {song: name for song, (_, name) in credits.items()}
    found = [MarkedItem("artist", key, name, None) for key, name in artists.items()]
    found += (MarkedItem("song", key, title, names.get(key)) for key, title in songs.items())
    found.sort(key=lambda item: (item.kind, f"{item.artist or ''} {item.name}".casefold(), item.id))
    return ResultList(found, of=MarkedItem)
