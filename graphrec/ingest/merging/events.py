"""Apply what members did to the tables, in order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from graphrec.data.events import Event
from graphrec.data.names import is_placeholder
from graphrec.data.tables import Id, Listening, table
from graphrec.data.vocabulary import Level
from graphrec.errors import InputError
from graphrec.ingest.merging import deletions, tombstones
from graphrec.ingest.merging.directory import Artist, Directory
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import anti_join, ids, semi_join, stack
from graphrec.ingest.merging.library import attach_library, detach_library
from graphrec.ingest.merging.links import set_friendship, set_pair
from graphrec.ingest.merging.load import Merged, merge
from graphrec.ingest.merging.reach import list_dropped
from graphrec.ingest.merging.songs import find_titles
from graphrec.ingest.merging.totals import loaded_counts, with_song_artists, with_totals
from graphrec.ingest.readers import Batch
from graphrec.ingest.readers.checks import check_records
from graphrec.runtime.progress import notice

SOURCE = "listenbrainz"  # whose protocol the players speak, and whose export may hold the same
_FAULTS = (InputError, LookupError, TypeError, ValueError, pl.exceptions.PolarsError)


def apply_events(graph: Listening, events: Sequence[Event]) -> Merged:
    """The graph after the events. It needs the plays of their users."""
    job, listens = _Applier(graph), list[Event]()
    for event in events:
        if not job.admit(event):
            continue
        if event.kind == "listens":
            listens.append(event)
        elif event.kind != "join":
            if event.kind in ("delete", "mark", "know"):  # earlier listens may bring its item
                job.add_listens(listens)
                listens = []
            with _pass_over_faults(event):
                getattr(job, event.kind)(event)
    job.add_listens(listens)
    unsettled = pl.concat([list_dropped(graph, job.graph), *job.unsettled], how="diagonal")
    return Merged(job.graph, len(events), Counter(), {}, 0, 0, [], job.erased, unsettled)


@contextmanager
def _pass_over_faults(event: Event) -> Iterator[None]:
    """An event that can never be applied must not hold up those behind it."""
    try:
        yield
    except _FAULTS as error:  # its text may quote the music
        notice(f"Passed over the {event.kind} event {event.number}: {type(error).__name__}.")


def _check(rows: Sequence[dict[str, Any]], user: str) -> Batch:
    """The rows as those of an export, whose numbers are text, and all of them this very user's."""
    cells = (
        {name: str(cell) for name, cell in row.items() if cell is not None and name != "owner"}
        for row in rows
    )
    batch = check_records(cells, SOURCE, user, "Scrobbles")
    batch.parts = [replace(p, rows=p.rows.with_columns(user=pl.lit(user, Id))) for p in batch.parts]
    return batch


class _Applier:
    """Has a method for each kind of edit. One that fails leaves `graph` as it was."""

    def __init__(self, graph: Listening) -> None:
        self.graph, self.erased, self.unsettled = graph, 0, list[pl.DataFrame]()
        self._users = set(graph.users["id"])

    def admit(self, event: Event) -> bool:
        """Add the event's user, unless they were forgotten and have not joined since."""
        if event.user not in self._users:
            if event.kind != "join" and tombstones.is_forgotten(self.graph, event.user):
                return False
            self._users.add(event.user)
            graph = tombstones.lift_user(self.graph, event.user)
            row = table("users", {"id": [event.user]})
            self.graph = graph.replace(users=stack([graph.users, row]))
        return True

    def add_listens(self, events: Sequence[Event]) -> None:
        if len(events) == 1:
            with _pass_over_faults(events[0]):
                self._merge_listens(events)
        elif events:
            try:
                self._merge_listens(events)
            except _FAULTS:
                self.add_listens(events[: len(events) // 2])
                self.add_listens(events[len(events) // 2 :])

    def delete(self, event: Event) -> None:
        library, graph = self.graph, detach_library(self.graph)
        level, key = self._find_item(event)
        theirs = graph.listens.filter(user=event.user, time=event.body["time"])
        if level == "artist":
            theirs = theirs.filter(pl.col("song").is_null())
        if key and (listens := theirs.filter(pl.col(level) == key)).height:
            self.graph = attach_library(deletions.delete_listens(graph, listens), library)
            self.unsettled.append(listens.select("artist", "song"))

    def mark(self, event: Event) -> None:
        level, key = self._find_item(event)
        prefix, mark = "song_" * (level == "song"), event.body["mark"]
        if key:
            tables = {f"{prefix}{each}s": each == mark for each in ("hide", "love")}
            self.graph = set_pair(self.graph, [event.user, key], tables)

    def know(self, event: Event) -> None:
        level, key = self._find_item(event)
        if key:
            row = table(f"{level}_plays", [{"user": event.user, level: key, "plays": 1}])
            (self._add_play if event.body["known"] else self._take_play)(level, row)
        elif event.body["known"] and event.body.get("id") is None:
            names = {name: event.body.get(name) for name in ("artist", "song")}
            self._merge(_check([names], event.user))

    def friend(self, event: Event) -> None:
        if event.other and event.other in self._users and event.other != event.user:
            self.graph = set_friendship(
                self.graph, [event.user, event.other], event.kind == "friend"
            )

    unfriend = friend

    def settings(self, event: Event) -> None:
        others = self.graph.settings.filter(pl.col("user") != event.user)
        own = table("settings", [event.body | {"user": event.user}])
        self.graph = self.graph.replace(settings=stack([others, own]))

    def _merge_listens(self, events: Sequence[Event]) -> None:
        rows, batch = defaultdict[str, list](list), Batch()
        for event in events:
            rows[event.user] += event.body["listens"]
        for user, own in rows.items():
            batch.add(_check(own, user))
        self._merge(batch)

    def _merge(self, batch: Batch) -> None:
        merged = merge(self.graph, batch, remember_files=False)
        self.graph, self.erased = merged.listening, self.erased + merged.erased
        self.unsettled.append(merged.unsettled)

    def _add_play(self, level: Level, row: pl.DataFrame) -> None:
        graph = self.graph
        if semi_join(getattr(graph, f"{level}_plays"), row, ["user", level]).is_empty():
            new = with_totals(graph, graph, level, row)
            if level == "song":
                new = with_totals(graph, new, "artist", table("artist_plays"))
            self.graph = self.graph.replace(
                artist_plays=new.artist_plays, song_plays=new.song_plays
            )

    def _take_play(self, level: Level, row: pl.DataFrame) -> None:
        graph, name = detach_library(self.graph), f"{level}_plays"
        if semi_join(loaded_counts(graph, level), row, row.columns).is_empty():
            return
        rest = graph.replace(**{name: anti_join(getattr(graph, name), row, row.columns)})
        rest = with_totals(rest, rest, level, row.clear())  # a play with a place stays
        if level == "song":
            rest = with_totals(graph, rest, "artist", table("artist_plays"))
        removed = with_song_artists(table("listens", row), graph.songs)
        self.graph = attach_library(drop_traces(rest, removed, origin=None), self.graph)
        self.unsettled.append(removed.select("artist", "song"))

    def _find_item(self, event: Event) -> tuple[Level, str | None]:
        """An event's item: by its id, or else as a listen with these names would find it."""
        graph, (key, name, title) = self.graph, map(event.body.get, ("id", "artist", "song"))
        level: Level = "artist" if title is None else "song"
        known = getattr(graph, f"{level}s")["id"]
        if key is not None and key in known:
            return level, key
        directory = Directory(graph, graph.artist_plays.filter(user=event.user)["artist"])
        if level == "artist" and key is not None and key in directory.aliases:
            return level, directory.current(key)
        artist = None
        if name and is_placeholder(name):
            artist = directory.resolve_placeholder(Artist(name, None, None), event.user)
        elif name:
            directory.index(join=False)
            artist = directory.resolve(Artist(name, None, None), trusted=False)
        if title is None:
            return level, artist if artist and artist in known else None
        played = set(graph.song_plays.filter(user=event.user)["song"])
        mention = table("songs", {"artist": ids([artist]), "title": [title]})
        song = find_titles(graph, mention, played)[0]["id"][0]
        return level, song if song in known else None
