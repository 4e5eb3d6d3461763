"""One member's pending events, with their names turned into the graph's ids.

Only the fold applies the full rules of identity. This is close enough for the seconds until then.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from graphrec.data.events import Event
from graphrec.data.names import bare_title, lead_artist, letters_key
from graphrec.data.vocabulary import Level
from graphrec.models.view import KnownNames, Marks
from graphrec.recommend.lookup import Lookup
from graphrec.runtime.cache import Cache
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.inbox.events import read_newest
from graphrec.store.pending import Pending

MOST_LISTENS = 500  # of a long import, a list knows only the newest until they are folded

Item = dict[str, Any]


class PendingTaste:
    """What one user has played, marked and taken back since the last fold."""

    def __init__(self, session: Session, cache: Cache, pending: Pending, user: str) -> None:
        self._session, self._cache, self._lookup = session, cache, Lookup(session, cache)
        self.edits = pending.list_events(["mark", "know", "delete"], user)
        batches = read_newest(pending.inbox, pending.folded, user, MOST_LISTENS)
        self._events: list[Event] = sorted([*self.edits, *batches], key=lambda e: e.number)

    def update_plays(self, level: Level, plays: dict[str, int]) -> dict[str, int]:
        """The stored plays with the pending ones, or the same object."""
        if not self._events:
            return plays
        listens, known, deleted, unknown = self._sorted_out
        new = Counter(plays)
        new.subtract(self._find_all(level, deleted))
        new.subtract({item for item in self._find_all(level, unknown) if new[item] == 1})
        new.update(self._find_all(level, listens))
        new.update({item for item in self._find_all(level, known) if new[item] < 1})
        return plays if (changed := dict(+new)) == plays else changed

    def count_since(self, level: Level, moment: int) -> dict[str, int]:
        """The pending listens from that moment on."""
        recent = [listen for listen in self._sorted_out[0] if int(listen["time"]) >= moment]
        return Counter(self._find_all(level, recent))

    def list_names(self) -> KnownNames | None:
        """The names in the pending plays."""
        listens, known, *_ = self._sorted_out
        titles = defaultdict(list)
        for item in (*listens, *known):
            titles[lead_artist(item["artist"] or "")].append(item["song"])
        return KnownNames([*titles], songs=[*titles.items()]) if titles else None

    def update_marks(self, marks: Marks) -> Marks:
        """The stored marks with the pending ones."""
        if not self.edits:
            return marks
        tables = {name: dict(getattr(marks, name)) for name in schema.MARKS}
        for item in (event.body for event in self.edits if event.kind == "mark"):
            level: Level = "artist" if item["song"] is None else "song"
            prefix = "song_" * (level == "song")
            if key := self._find(level, item):
                for table in ("hides", "loves"):
                    tables[prefix + table].pop(key, None)
                if item["mark"]:
                    tables[f"{prefix}{item['mark']}s"][key] = item[level]
        return Marks(**tables, skips=marks.skips)

    @cached_property
    def _sorted_out(self) -> tuple[list[Item], list[Item], list[Item], list[Item]]:
        """The listens and known items to add, and then the stored ones to take away."""
        listens: dict[tuple, Item] = {}
        known: dict[tuple, Item] = {}
        deleted: dict[tuple, Item] = {}
        for _, _, kind, body, _ in self._events:
            if kind == "listens":
                listens |= {_identify(each): each for each in body["listens"][-MOST_LISTENS:]}
            elif kind == "know":
                known[body["artist"], body["song"]] = body
            elif kind == "delete":
                deleted[_identify(body)] = body
        return (
            [listen for key, listen in listens.items() if key not in deleted],
            [item for item in known.values() if item["known"]],
            [listen for key, listen in deleted.items() if key not in listens],
            [item for item in known.values() if not item["known"]],
        )

    def _find_all(self, level: Level, items: list[Item]) -> Iterator[str]:
        return filter(None, (self._find(level, item) for item in items))

    def _find(self, level: Level, item: Item) -> str | None:
        if item.get("id") and (level == "song") == (item["song"] is not None):
            return item["id"]
        artists = self._keep("artists by name")
        if (name := item["artist"] or "") not in artists:
            artists[name] = self._lookup.find_artist(name)
        if level == "artist" or not (artist := artists[name]):
            return artists[name]
        songs = self._keep("songs by title")
        if artist not in songs:
            ids = catalogue.read_songs_by(self._session, [artist])
            titles = catalogue.read_names(self._session, schema.SONG, ids)
            songs[artist] = {
                _title_key(titles[key]): key for key in sorted(ids, key=ids.__getitem__)
            }
        return item["song"] and songs[artist].get(_title_key(item["song"]))

    def _keep(self, name: str) -> dict[str, Any]:
        return self._cache.get(name, self._session.state.token, dict)


def _identify(listen: Item) -> tuple[int, str]:
    return int(listen["time"]), _title_key(listen["song"] or "")


def _title_key(title: str) -> str:
    return letters_key(bare_title(title))
