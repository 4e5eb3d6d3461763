"""From what people type to ids, with the closest matches when there is none."""

import re
from collections import defaultdict
from typing import Literal

from graphrec.data.names import name_key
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


class Lookup:
    """Finds users, artists and songs in one revision of the graph."""

    def __init__(self, session: Session, cache: Cache) -> None:
        self._session, self._cache = session, cache

    def user(self, text: str) -> str:
        """The id itself. Raises `NotFoundError` if there is no such user."""
        if not catalogue.read_names(self._session, schema.USER, [text]):
            raise self.not_found("user", text)
        return text

    def profile(self, view: GraphView, user: str) -> Profile:
        """A stored user's profile. Raises `NotFoundError` if there is no such user."""
        if (profile := view.profile(user)) is None:
            raise self.not_found("user", user)
        return profile

    def item(self, level: Level, text: str, *, prefer: Literal["id", "name"] | None) -> str:
        """By id or name; `id:311` and `name:311` say which. With no `prefer`, doubt is an error."""
        marked, _, rest = text.partition(":")
        nodes = schema.HEARD[level].target
        by_id = catalogue.read_names(
            self._session, nodes, [text, rest] if marked == "id" else [text]
        )
        with_id = [Entry(key, name, 0) for key, name in by_id.items()][:1]
        if with_id and marked == "id":
            return with_id[0].id
        named = self._named(level, text) or (self._named(level, rest) if marked == "name" else [])
        named = [entry for entry in named if entry.id not in by_id]
        found = with_id + named if prefer == "id" else named + with_id
        if not found:
            raise self.not_found(level, text)
        if len(found) > 1:
            chosen, *others = self._describe(level, found[:6])
            if prefer is None:
                raise SettingError(
                    f"{text!r} could be {chosen} or {', '.join(others)}. Give an id."
                )
            notice(f"Took {text!r} as {chosen}. It could also be {', '.join(others)}.")
        return found[0].id

    def search(self, kind: Kind, text: str, n: int) -> ResultList[Match]:
        """Names that begin with the text, then those that hold it, then the nearest spellings."""
        directory, wanted = self._directory(kind), name_key(text)
        holding = [key for key in directory if wanted in key]
        holding.sort(key=lambda key: (key != wanted, not key.startswith(wanted)))
        keys = holding[:n]
        if len(keys) < n:
            from rapidfuzz import fuzz, process  # a list starts sooner without it

            near = process.extract(
                wanted, list(directory), scorer=fuzz.ratio, limit=n, score_cutoff=50
            )
            keys += (key for key, _, _ in near if key not in keys)
        entries = [entry for key in keys for entry in directory[key]][:n]
        return ResultList(
            (Match(key, name, float(listeners)) for key, name, listeners in entries), of=Match
        )

    def not_found(self, kind: Kind, text: str) -> NotFoundError:
        """The error for an unknown name, with the closest ones."""
        closest = ", ".join(repr(match.name) for match in self.search(kind, text[:200], 5))
        hint = f" Closest: {closest}." if closest else ""
        return NotFoundError(f"There is no {kind} {text[:200]!r}.{hint}")

    def _named(self, level: Level, text: str) -> list[Entry]:
        directory = self._directory(level)
        found = directory.get(name_key(text), [])
        if not found and level == "song":  # "Artist - Title"
            for dash in re.finditer(" [-–—] ", text):
                titled = directory.get(name_key(text[dash.end() :]), [])
                artists = self._artist_names([entry.id for entry in titled])
                artist = name_key(text[: dash.start()])
                found = found + [e for e in titled if name_key(artists.get(e.id, "")) == artist]
        return [entry for entry in found if entry.name == text] or found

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

    def _directory(self, kind: Kind) -> dict[str, list[Entry]]:
        """By the key of their names, the most heard first."""

        def read() -> dict[str, list[Entry]]:
            rows = catalogue.read_entries(self._session, kind)
            directory = defaultdict(list)
            for entry in sorted(rows, key=lambda entry: (-entry.listeners, entry.id)):
                directory[name_key(entry.name)].append(entry)
            return dict(directory)

        return self._cache.get(("directory", kind), self._session.state.token, read)
