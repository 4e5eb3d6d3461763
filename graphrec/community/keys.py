"""The key by which a player or the page names a track: ListenBrainz's MSID.

It is made of the names alone, so a listen has one before the graph has seen it. The graph may then
give the listen other names, and the keys of the earlier ones still lead to it.
"""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from uuid import UUID

from graphrec.data.names import (
    EDITION_NOTE,
    bare_title,
    hash_names,
    lead_artist,
    letters_key,
    name_key,
)
from graphrec.store import catalogue
from graphrec.store.base import Session
from graphrec.store.history import Track, read_own_titles

# The parts of a key's 32 digits. The last is equal for all editions of a title.
_ARTIST, _TITLE, _LOOSE_TITLE = slice(11), slice(11, 22), slice(22, 32)


def make_key(track: Track) -> str:
    """A UUID that is the same for all spellings that `name_key` joins."""
    return str(UUID(_hash_artist(track.artist) + _hash_title(track.song)))


def digest_title(title: str) -> str:
    """The digest by which the table `deletions` knows a title."""
    return hash_names("title", letters_key(re.sub(EDITION_NOTE, "", name_key(bare_title(title)))))


class Keys:
    """Tells whether a key is that of a stored track, under any name that one user may have sent."""

    def __init__(self, session: Session, user: str) -> None:
        self._session, self._user = session, user

    def fits(self, key: str, track: Track, loosely: bool = False) -> bool:
        """`loosely`, any artist and any edition of the title will do."""
        digits = key.replace("-", "")
        titles = [track.song, *self._titles.get(track.id or "", ())]
        known = [digits[_ARTIST] + _hash_title(title) for title in titles]
        if loosely and track.song:
            return any(one[_LOOSE_TITLE] == digits[_LOOSE_TITLE] for one in known)
        return digits in known and self.fits_artist(key, track.artist_id, track.artist)

    def fits_artist(self, key: str, artist: str | None, name: str | None) -> bool:
        """Whether the key may be that of a track by this artist."""
        names = [name, *self._aliases.get(artist or "", ())]
        return key.replace("-", "")[_ARTIST] in map(_hash_artist, names)

    @cached_property
    def _titles(self) -> dict[str, list[str]]:
        return read_own_titles(self._session, self._user)

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, artist in catalogue.read_aliases(self._session):
            names[artist].append(name)
        return names


@lru_cache(maxsize=1 << 14)
def _hash_artist(name: str | None) -> str:
    return hash_names(name_key(lead_artist(name or "")))[_ARTIST]


@lru_cache(maxsize=1 << 14)
def _hash_title(title: str | None) -> str:
    exact = hash_names(name_key(bare_title(title or "")))
    return exact[_TITLE] + digest_title(title or "")[_LOOSE_TITLE]
