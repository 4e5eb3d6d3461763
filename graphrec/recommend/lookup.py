"""From what people type to ids, with the closest matches when there is none."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from graphrec.data.names import name_key
from graphrec.data.vocabulary import Level
from graphrec.errors import NotFoundError, SettingError
from graphrec.results import Match
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.queries import query
from graphrec.store.view import CypherView

Kind = Level | Literal["user"]


class Entry(NamedTuple):
    id: str
    name: str
    listeners: int


class Lookup:
    def __init__(self, session: Session, cache: Cache) -> None:
        self._session, self._cache = session, cache
        self._view = CypherView(session, "song", None, cache)

    def user(self, text: str) -> str:
        if not self._view.names_in(schema.USER, [text]):
            raise self.not_found("user", text)
        return text

    def item(self, level: Level, text: str, *, prefer: Literal["id", "name"] | None) -> str:
        """By id or name; `id:311` and `name:311` say which. With no `prefer`, doubt is an error."""
        marked, _, rest = text.partition(":")
        nodes = schema.HEARD[level].target
        by_id = self._view.names_in(nodes, [text, rest] if marked == "id" else [text])
        with_id = [Entry(key, name, 0) for key, name in by_id.items()][:1]
        if with_id and marked == "id":
            return with_id[0].id
        named = self._named(level, text) or (self._named(level, rest) if marked == "name" else [])
        named = [entry for entry in named if entry.id not in by_id]
        found = with_id + named if prefer == "id" else named + with_id
        if not found:
            raise self.not_found(level, text)
        if len(found) > 1:
            chosen, *others = self._described(level, found[:6])
            if prefer is None:
                raise SettingError(
                    f"{text!r} could be {chosen} or {', '.join(others)}. Give an id."
                )
            notice(f"Took {text!r} as {chosen}. It could also be {', '.join(others)}.")
        return found[0].id

    def search(self, kind: Kind, text: str, n: int) -> list[Match]:
        """Names that begin with the text, then those that hold it, then the nearest spellings."""
        from rapidfuzz import fuzz, process

        directory, wanted = self._directory(kind), name_key(text)
        holding = [key for key in directory if wanted in key]
        holding.sort(key=lambda key: (key != wanted, not key.startswith(wanted)))
        keys = holding[:n]
        if len(keys) < n:
            near = process.extract(
                wanted, list(directory), scorer=fuzz.ratio, limit=n, score_cutoff=50
            )
            keys += (key for key, _, _ in near if key not in keys)
        entries = [entry for key in keys for entry in directory[key]][:n]
        return [Match(entry.id, entry.name, float(entry.listeners)) for entry in entries]

    def not_found(self, kind: Kind, text: str) -> NotFoundError:
        closest = ", ".join(repr(match.name) for match in self.search(kind, text[:200], 5))
        hint = f" Closest: {closest}." if closest else ""
        return NotFoundError(f"There is no {kind} {text[:200]!r}.{hint}")

    def _named(self, level: Level, text: str) -> list[Entry]:
        directory = self._directory(level)
        found = directory.get(name_key(text), [])
        if not found and level == "song":  # "Artist - Title"
            for dash in re.finditer(" [-–—] ", text):
                titled = directory.get(name_key(text[dash.end() :]), [])
                artists = self._view.artist_names_of([entry.id for entry in titled])
                artist = name_key(text[: dash.start()])
                found = found + [e for e in titled if name_key(artists.get(e.id, "")) == artist]
        return [entry for entry in found if entry.name == text] or found

    def _described(self, level: Level, entries: list[Entry]) -> list[str]:
        ids = [entry.id for entry in entries]
        artists = self._view.artist_names_of(ids) if level == "song" else {}
        return [
            f"{artists[key] + ' - ' if key in artists else ''}{name} (id:{key})"
            for key, name, _ in entries
        ]

    def _directory(self, kind: Kind) -> dict[str, list[Entry]]:
        """By the key of their names, the most heard first."""

        def read() -> dict[str, list[Entry]]:
            rows: Iterable[Entry]
            if kind == "user":
                rows = (Entry(key, key, 0) for (key,) in self._session.rows(query("read/user_ids")))
            else:
                found = self._session.rows(query("read/directory", **schema.blanks_of(kind)))
                rows = (Entry(key, name or key, count) for key, name, count in found if key)
            directory = defaultdict(list)
            for entry in sorted(rows, key=lambda entry: (-entry.listeners, entry.id)):
                directory[name_key(entry.name)].append(entry)
            return dict(directory)

        return self._cache.get(("directory", kind), self._session.state.token, read)
