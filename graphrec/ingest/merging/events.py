"""Apply what members did to the tables, in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from graphrec.data.events import Event, Settings
from graphrec.data.names import name_key
from graphrec.data.tables import Count, Id, Listening, Text, table
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import InputError
from graphrec.ingest.merging import deletions, tombstones
from graphrec.ingest.merging.artists import add_artists
from graphrec.ingest.merging.credits import with_lead_artists
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import anti_join, ids, is_in, semi_join, stack
from graphrec.ingest.merging.library import attach_library, detach_library
from graphrec.ingest.merging.links import set_friendship, set_pair
from graphrec.ingest.merging.load import Merged, merge
from graphrec.ingest.merging.reach import list_dropped
from graphrec.ingest.merging.songs import find_titles
from graphrec.ingest.merging.titles import with_titles
from graphrec.ingest.merging.totals import loaded_counts, with_song_artists, with_totals
from graphrec.ingest.readers import Batch, Part
from graphrec.ingest.readers.checks import check_records

SOURCE = "listenbrainz"  # whose protocol the players speak, and whose export may hold the same
_FAULTS = (
    *(ArithmeticError, AttributeError, InputError, LookupError, TypeError, ValueError),
    pl.exceptions.PolarsError,
)

_Item = tuple[Level, str | None]  # with no id if the graph does not have it


def apply_events(
    graph: Listening, events: Sequence[Event], failed: set[int] | None = None
) -> Merged:
    """The graph after the events, given their users' plays. `failed` gains those that raise."""
    replay, run = _Replay(graph, set() if failed is None else failed), list[Event]()
    for event in filter(replay.admit, events):
        if event.kind in ("listens", "delete", "mark", "know"):  # each may bring or drop an item
            if run and not (event.kind == run[0].kind and _can_join(event) and _can_join(run[0])):
                replay.apply(run)
                run = []
            run.append(event)
        else:
            replay.apply([event])
    replay.apply(run)
    unsettled = pl.concat([list_dropped(graph, replay.graph), *replay.unsettled], how="diagonal")
    return Merged(replay.graph, len(events), replay.skipped, {}, 0, 0, [], replay.erased, unsettled)


def _can_join(event: Event) -> bool:
    """Whether it can be applied with others of its kind, so that they share a merge or a search."""
    return event.kind != "know" or bool(event.body.get("known"))


def _check(rows: Sequence[tuple[str, dict[str, Any]]]) -> Batch:
    """Each user's rows as those of an export, in one part, since each part costs a merge time."""
    # An export's numbers are text, and its usernames are tidied, which an id must not be.
    cells = (
        {name: str(cell) for name, cell in row.items() if cell is not None} | {"user": str(at)}
        for at, (_, row) in enumerate(rows)
    )
    batch, users = check_records(cells, SOURCE, "", "Scrobbles"), ids(user for user, _ in rows)
    user = pl.lit(users).gather(pl.col("user").cast(Text).cast(Count))
    batch.parts = [replace(part, rows=part.rows.with_columns(user=user)) for part in batch.parts]
    return batch


class _Replay:
    """Has a method for each kind of event. One that fails leaves `graph` as it was."""

    def __init__(self, graph: Listening, failed: set[int]) -> None:
        self.graph, self.erased, self.unsettled = graph, 0, list[pl.DataFrame]()
        self.skipped: Counter[str] = Counter()
        self._users, self._failed = set(graph.users["id"]), failed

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

    def apply(self, events: Sequence[Event]) -> None:
        """Apply events of one kind. One that can never be applied must not hold up the others."""
        try:
            if events:
                getattr(self, events[0].kind)(*events)
        except _FAULTS:
            if half := len(events) // 2:
                self.apply(events[:half])
                self.apply(events[half:])
            else:
                self._failed.add(events[0].number)

    def listens(self, *events: Event) -> None:
        self._merge(_check([(e.user, row) for e in events for row in e.body["listens"]]))

    def delete(self, *events: Event) -> None:
        listens = stack([*map(self._find_listens, events, self._find_items(events))])
        if listens.height:
            rest = deletions.delete_listens(detach_library(self.graph), listens)
            self.graph = attach_library(rest, self.graph)
            self.unsettled.append(listens.select("artist", "song"))

    def mark(self, *events: Event) -> None:
        graph = self.graph
        for event, (level, key) in zip(events, self._find_items(events), strict=True):
            prefix, mark = "song_" * (level == "song"), event.body["mark"]
            if key:
                tables = {f"{prefix}{each}s": each == mark for each in ("hide", "love")}
                graph = set_pair(graph, [event.user, key], tables)
        self.graph = graph

    def know(self, *events: Event) -> None:
        new: dict[tuple[str, ...], Event] = {}
        for event, (level, key) in zip(events, self._find_items(events), strict=True):
            if key:
                row = table(f"{level}_plays", [{"user": event.user, level: key, "plays": 1}])
                (self._add_play if event.body["known"] else self._take_play)(level, row)
            elif event.body["known"]:  # new, or gone with its last play since the member saw it
                same = event.user, *(name_key(event.body.get(name) or "") for name in LEVELS)
                new.setdefault(same, event)
        if new:
            named = new.values()
            self._merge(_check([(e.user, {key: e.body.get(key) for key in LEVELS}) for e in named]))

    def friend(self, event: Event) -> None:
        if event.other and event.other in self._users and event.other != event.user:
            self.graph = set_friendship(
                self.graph, [event.user, event.other], event.kind == "friend"
            )

    unfriend = friend

    def settings(self, event: Event) -> None:
        others = self.graph.settings.filter(pl.col("user") != event.user)
        own = table("settings", [Settings(**event.body)._asdict() | {"user": event.user}])
        self.graph = self.graph.replace(settings=stack([others, own]))

    join = settings

    def _merge(self, batch: Batch) -> None:
        merged = merge(self.graph, replace(batch, from_member=True), remember_files=False)
        self.graph, self.erased = merged.listening, self.erased + merged.erased
        self.skipped += merged.skipped
        self.unsettled.append(merged.unsettled)

    def _add_play(self, level: Level, row: pl.DataFrame) -> None:
        graph = self.graph
        if semi_join(getattr(graph, f"{level}_plays"), row, ["user", level]).is_empty():
            self.graph = with_totals(graph, graph, level, row)
            if level == "song":
                self.graph = with_totals(graph, self.graph, "artist", table("artist_plays"))

    def _take_play(self, level: Level, row: pl.DataFrame) -> None:
        graph, name = detach_library(self.graph), f"{level}_plays"
        if semi_join(loaded_counts(graph, level), row, row.columns).is_empty():
            return
        rest = graph.replace(**{name: anti_join(getattr(graph, name), row, row.columns)})
        removed = with_song_artists(table("listens", row), graph.songs)
        rest = with_totals(rest, rest, level, row.clear())  # a play with a place stays
        if level == "song":
            rest = with_totals(graph, rest, "artist", table("artist_plays"))
        self.graph = attach_library(drop_traces(rest, removed, origin=None), self.graph)
        self.unsettled.append(removed.select("artist", "song"))

    def _find_listens(self, event: Event, item: _Item) -> pl.DataFrame:
        """The rows that a report at the event's time belongs to, with its item or its title."""
        time, title = event.body["time"], event.body.get("song")
        further = pl.col("duplicates").list.eval(pl.element().struct.field("time"))
        rows = self.graph.listens.filter(user=event.user).filter(
            (pl.col("time") == time) | further.list.contains(time),
            pl.col("song").is_null() == (title is None),
        )
        if rows.is_empty():
            return rows
        level, key = item
        if (named := rows.filter(is_in(level, ids([key])))).height or title is None:
            return named
        # An MBID or another source may have given it to another artist than the name would.
        song = table("songs", {"id": [title], "title": [title]})
        wanted = with_titles(song.select(song="id"), song)["title"][0]
        return rows.filter(with_titles(rows, self.graph.songs)["title"] == wanted)

    def _find_items(self, events: Sequence[Event]) -> list[_Item]:
        """Each event's item: by its id, or else as a listen with these names would find it."""
        items, named = [], defaultdict(list)
        for at, event in enumerate(events):
            level: Level = "artist" if event.body.get("song") is None else "song"
            key = self._keep_known(level, given := event.body.get("id"))
            if given is not None and not key and level == "artist":
                merged = dict(self.graph.aliases.select("id", "artist").rows())
                key = self._keep_known(level, merged.get(given))
            items.append((level, key))
            if not key and event.body.get("artist"):
                named[event.user, level].append(at)
        for (user, level), places in named.items():  # each search reads all artists' names
            keys = self._resolve_names(user, level, [events[at].body for at in places])
            for at, key in zip(places, keys, strict=True):
                items[at] = level, self._keep_known(level, key)
        return items

    def _keep_known(self, level: Level, key: str | None) -> str | None:
        return key if key is not None and key in getattr(self.graph, f"{level}s")["id"] else None

    def _resolve_names(self, user: str, level: Level, items: list[dict[str, Any]]) -> pl.Series:
        graph, names = self.graph, {"user": user, "artist": [i["artist"].strip() for i in items]}
        parts = with_lead_artists(
            graph, [Part("listens", pl.DataFrame(names).cast(Id), "", SOURCE)]
        )
        artists = add_artists(graph, parts, ids([user]), Counter())[1][0].rows["artist"]
        if level == "artist":
            return artists
        played = set(graph.song_plays.filter(user=user)["song"])
        songs = table("songs", {"artist": artists, "title": [item["song"] for item in items]})
        return find_titles(graph, songs.with_row_index(), played)[0].sort("index")["id"]
