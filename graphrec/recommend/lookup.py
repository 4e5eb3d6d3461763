"""From what people type to ids, with the closest matches when there is none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from operator import attrgetter
from typing import Literal

from graphrec.data.names import lead_artist, letters_key, loose_keys, name_key
from graphrec.data.profile import Profile
from graphrec.data.vocabulary import Level
from graphrec.errors import NotFoundError, SettingError
from graphrec.models import GraphView
from graphrec.results import Match, ResultList
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.catalogue import Entry, Kind
from graphrec.store.overlay import NO_OVERLAY

Prefer = Literal["id", "name"] | None
Directory = dict[str, list[Entry]]

_DEPTH_FOR_A_MEMBER = 10  # many of the matches may be private
_CHECKED_AT_ONCE = 100
_NAMES_ASKED_SINGLY = 50  # reading all names takes about as long as asking the store for so many


class Lookup:
    """Finds users, artists and songs in one revision of the graph."""

    def __init__(self, session: Session, cache: Cache) -> None:
        self._session, self._cache = session, cache

    def user(self, text: str) -> str:
        """The id itself. Raises `NotFoundError` if there is no such user."""
        if not self.has_user(text):
            raise self.not_found("user", text)
        return text

    def has_user(self, user: str) -> bool:
        """Whether there is such a user, for whoever is looking."""
        stored = catalogue.read_names(self._session, schema.USER, [user])
        return self._session.overlay.has_user(user, bool(stored))

    def find_artist(self, credit: str) -> str | None:
        """The id of the artist whom a player's credit most likely means."""
        named = self._named("artist", lead := lead_artist(credit), exact=False)
        spelled = (entry for entry in named if name_key(entry.name) == name_key(lead))
        return next((entry.id for entry in chain(spelled, named)), None)

    def profile(self, view: GraphView, user: str) -> Profile:
        """A stored user's profile. Raises `NotFoundError` if there is no such user."""
        if (profile := view.profile(user)) is None:
            raise self.not_found("user", user)
        return profile

    def item(self, level: Level, text: str, *, prefer: Prefer) -> str:
        """By id or name; `id:311` and `name:311` say which. With no `prefer`, doubt is an error."""
        return self.first_item([level], text, prefer=prefer)[1]

    def first_item(
        self, levels: list[Level], text: str, *, prefer: Prefer, among: Collection[tuple] = ()
    ) -> tuple[Level, str]:
        """`item` and its level. An exact match at any level wins, and then the earlier level.

        The levels and ids `among` are tried first.
        """
        for only, exact, level in product([among, ()] if among else [()], (True, False), levels):
            found = self._find(level, text, exact, prefer)
            if found := [entry for entry in found if not only or (level, entry.id) in only]:
                return level, self._choose(level, text, found, prefer)
        raise NotFoundError(" ".join(str(self.not_found(level, text)) for level in levels))

    def search(self, kind: Kind, text: str, n: int) -> ResultList[Match]:
        """What `item` would take, names that begin with the text or hold it, and near spellings."""
        directory = self._directory(kind)
        depth = n * (_DEPTH_FOR_A_MEMBER if self._session.overlay.viewer else 1)
        found = chain(
            *(self._find(kind, text, exact, "name") for exact in (True, False)),
            self._keep_visible(kind, _find_partly(directory, letters_key(text), depth)),
        )
        matches = (Match(key, name, float(listeners)) for key, name, listeners in _once(found))
        return ResultList(islice(matches, n), of=Match)

    def describe(self, level: Level, key: str) -> str:
        """An item's name and id, for a message."""
        return self._describe(level, catalogue.read_items(self._session, level, [key]))[0]

    def not_found(self, kind: Kind, text: str) -> NotFoundError:
        """The error for an unknown name, with the closest ones."""
        closest = ", ".join(repr(match.name) for match in self.search(kind, text[:200], 5))
        hint = f" Closest: {closest}." if closest else ""
        return NotFoundError(f"There is no {kind} {text[:200]!r}.{hint}")

    def _find(self, kind: Kind, text: str, exact: bool, prefer: Prefer) -> list[Entry]:
        """What has this very id or name, or else a name that is loosely the same."""
        marked, _, rest = text.partition(":")
        with_id = []
        if exact and kind != "user":
            ids = [text, rest] if marked == "id" else [text]
            stored = catalogue.read_items(self._session, kind, ids)
            with_id = [*self._keep_visible(kind, stored)][:1]
        if with_id and marked == "id":
            return with_id
        named = self._named(kind, text, exact)
        if not named and marked == "name":
            named = self._named(kind, rest, exact)
        return list(_once(with_id + named if prefer == "id" else named + with_id))

    def _choose(self, level: Level, text: str, found: list[Entry], prefer: Prefer) -> str:
        if prefer is None:  # letter case alone is no cause for doubt
            spelled = [entry for entry in found if name_key(entry.name) == name_key(text)]
            found = spelled if spelled and all(entry.id != text for entry in found) else found
        if len(found) > 1:
            chosen, *others = self._describe(level, found[:6])
            if prefer is None:
                raise SettingError(
                    f"{text!r} could be {chosen} or {', '.join(others)}. Give an id."
                )
            notice(f"Took {text!r} as {chosen}. It could also be {', '.join(others)}.")
        return found[0].id

    def _named(self, kind: Kind, text: str, exact: bool) -> list[Entry]:
        found = [*self._keep_visible(kind, self._titled(kind, text, exact))]
        if not found and kind == "song":  # "Artist - Title"
            for dash in re.finditer(" [-–—] ", text):
                titled = self._titled(kind, text[dash.end() :], exact)
                artists = self._artist_names([entry.id for entry in titled])
                keys = (lambda name: {name}) if exact else loose_keys
                artist = keys(text[: dash.start()])
                found += (e for e in titled if e.id in artists and artist & keys(artists[e.id]))
        if not (found or exact) and kind == "artist":
            found = self._find_by_alias(text)
        return _most_heard_first(self._keep_visible(kind, found))

    def _keep_visible(self, kind: Kind, entries: Iterable[Entry]) -> Iterator[Entry]:
        overlay, entries = self._session.overlay, iter(entries)
        if kind == "user":
            yield from (entry for entry in entries if overlay.has_user(entry.id, True))
            return
        # Near spellings are costly to find, so with nothing to hide none is asked for early.
        while some := [*islice(entries, 1 if overlay is NO_OVERLAY else _CHECKED_AT_ONCE)]:
            visible = overlay.select_visible(kind, {entry.id: entry.listeners for entry in some})
            yield from (entry for entry in some if entry.id in visible)

    def _find_by_alias(self, text: str) -> list[Entry]:
        """After a merge, people still type the name that their own player shows."""

        def read() -> dict[str, set[str]]:
            artists = defaultdict(set)
            for name, artist in catalogue.read_aliases(self._session):
                for key in loose_keys(name):
                    artists[key].add(artist)
            return dict(artists)

        aliases = self._cache.get(("aliases",), self._session.state.token, read)
        ids = sorted({artist for key in loose_keys(text) for artist in aliases.get(key, ())})
        return catalogue.read_items(self._session, "artist", ids) if ids else []

    def _titled(self, kind: Kind, name: str, exact: bool) -> list[Entry]:
        kept = self._kept(kind)
        if exact and kind != "user" and not kept.read and kept.asked < _NAMES_ASKED_SINGLY:
            kept.asked += 1
            return catalogue.read_named(self._session, kind, name)
        directory = self._directory(kind)
        found = _once(entry for key in loose_keys(name) for entry in directory.get(key, ()))
        return [entry for entry in found if entry.name == name or not exact]

    def _describe(self, level: Level, entries: list[Entry]) -> list[str]:
        ids = [entry.id for entry in entries]
        artists = self._artist_names(ids) if level == "song" else {}
        return [
            f"{artists[key] + ' - ' if key in artists else ''}{name} (id:{key})"
            for key, name, _ in entries
        ]

    def _artist_names(self, songs: list[str]) -> dict[str, str]:
        credits = catalogue.read_credits(self._session, songs)
        return {song: name for song, (_, name) in credits.items()}

    def _kept(self, kind: Kind) -> "_DirectoryUse":
        return self._cache.get(("directory use", kind), self._session.state.token, _DirectoryUse)

    def _directory(self, kind: Kind) -> Directory:
        """All entries of one kind, under each loose key of their names."""

        def read() -> Directory:
            directory = defaultdict(list)
            for entry in _most_heard_first(catalogue.read_entries(self._session, kind)):
                for key in loose_keys(entry.name):
                    directory[key].append(entry)
            self._kept(kind).read = True
            return dict(directory)

        return self._cache.get(("directory", kind), self._session.state.token, read)


@dataclass
class _DirectoryUse:
    """How many names of one kind the store was asked for, and whether all have been read."""

    asked: int = 0
    read: bool = False


def _find_partly(directory: Directory, wanted: str, n: int) -> Iterator[Entry]:
    """Names that begin with a key, then those that hold it, then the nearest spellings."""
    holding = [key for key in directory if wanted in key]
    # Keys are in the order of their most heard entries, so the best n lie under the first few.
    for keys in ([key for key in holding if key.startswith(wanted)], holding):
        yield from _most_heard_first(entry for key in keys[: 2 * n] for entry in directory[key][:n])

    from rapidfuzz import fuzz, process  # a list starts sooner without it

    near = process.extract(wanted, list(directory), scorer=fuzz.ratio, limit=2 * n, score_cutoff=50)
    yield from (entry for key, _, _ in near for entry in directory[key])


def _most_heard_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(sorted(entries, key=attrgetter("id")), key=attrgetter("listeners"), reverse=True)


def _once(entries: Iterable[Entry]) -> Iterator[Entry]:
    met = set()
    for entry in entries:
        if entry.id not in met:
            met.add(entry.id)
            yield entry
