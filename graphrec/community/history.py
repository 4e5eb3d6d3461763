"""A member's listens: the stored ones, with the pending listens and deletions laid over."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from graphrec.community.keys import Keys, digest_title, make_key
from graphrec.data.events import Event
from graphrec.store.base import Session, Store
from graphrec.store.history import Listen, StoredListens, Track, read_deletions
from graphrec.store.inbox.events import add_event
from graphrec.store.pending import Pending, read_with_pending

T = TypeVar("T")


class History:
    """For one request. Each listen is in it once, however often it was sent."""

    def __init__(self, session: Session, pending: Pending, user: str) -> None:
        self._stored, self._keys = StoredListens(session, user), Keys(session, user)
        events = pending.list_events(["listens", "delete"], user)
        waiting, deleted = _replay(events, read_deletions(session, user) if events else ())
        stored = self._find_stored({*waiting, *(listen.time for listen in deleted)})
        self._is_kept = np.ones(len(self._stored.times), bool)
        for time, track, _ in deleted:
            self._is_kept[self._match(stored[time], make_key(track), track.id)] = False
        self._waiting = [*self._drop_repeats(waiting, stored)]
        times = np.fromiter((listen.time for listen in self._waiting), np.int64)
        # A position is a stored row or, past those, a place among the waiting listens.
        self._times = np.r_[self._stored.times, times]
        self._positions = np.flatnonzero(np.r_[self._is_kept, np.ones(len(times), bool)])

    def __len__(self) -> int:
        return len(self._positions)

    def find_span(self) -> tuple[int, int]:
        """The times of the oldest and the newest listen, or zeros."""
        times = self._times[self._positions]
        return (int(times.min()), int(times.max())) if len(times) else (0, 0)

    def select(
        self, n: int, before: int | None = None, after: int | None = None, *, cut: bool = False
    ) -> list[Listen]:
        """The `n` latest listens between two times or, with `after`, the earliest. Newest first.

        The last second comes whole, unless it may be `cut`.
        """
        positions = self._positions
        if before is not None:
            positions = positions[self._times[positions] < before]
        if after is not None:
            positions = positions[self._times[positions] > after]
        ranks = self._times[positions] * (-1 if after is None else 1)
        if 0 < n < len(ranks):
            near = ranks <= np.partition(ranks, n - 1)[n - 1]
            positions, ranks = positions[near], ranks[near]
        positions = positions[np.argsort(ranks, kind="stable")][: n if cut or not n else None]
        size = len(self._is_kept)
        listens = self._stored.take(positions[positions < size].tolist())
        listens += (self._waiting[at - size] for at in positions[positions >= size])
        return sorted(listens, key=lambda listen: (-listen.time, make_key(listen.track)))

    def find(self, time: int, key: str) -> list[Listen]:
        """The listens that have this time and key, or had them before they were stored."""
        stored = self._find_stored([time])[time]
        found = [stored[row] for row in self._match(stored, key) if self._is_kept[row]]
        return found + [o for o in self._waiting if o.time == time and make_key(o.track) == key]

    def _find_stored(self, times: Collection[int]) -> dict[int, dict[int, Listen]]:
        """For each of these times, the listens that some source stamped with it, by their rows."""
        reports = self._stored.find_reports(times) if times else []
        listens = self._stored.take([row for _, row in reports])
        found = defaultdict[int, dict](dict)
        for (time, row), listen in zip(reports, listens, strict=True):
            found[time][row] = listen
        return found

    def _match(self, stored: dict[int, Listen], key: str, item: str | None = None) -> list[int]:
        if rows := [row for row, listen in stored.items() if listen.track.id == item]:
            return rows
        if rows := [row for row, listen in stored.items() if self._keys.fits(key, listen.track)]:
            return rows
        return [
            row
            for row, listen in stored.items()
            if self._keys.fits(key, listen.track, True) and self._stored.has_other_reports(row)
        ]

    def _drop_repeats(
        self, waiting: dict[int, list[Listen]], stored: dict[int, dict[int, Listen]]
    ) -> Iterator[Listen]:
        """Keys are slow to make, and are needed only where two times are equal."""
        for time, listens in waiting.items():
            if len(listens) == 1 and time not in stored:
                yield listens[0]
            else:
                keyed = {make_key(listen.track): listen for listen in listens}
                yield from (keyed[k] for k in keyed if not self._match(stored.get(time, {}), k))


def _replay(
    events: Iterable[Event], deletions: Iterable[tuple[int, str]]
) -> tuple[dict[int, list[Listen]], list[Listen]]:
    """The pending listens by their times, less the deleted ones; and the pending deletions."""
    waiting, deleted = defaultdict[int, list[Listen]](list), []
    digests = defaultdict[int, set[str]](set)
    for time, digest in deletions:
        digests[time].add(digest)
    for event in events:
        if event.kind == "delete":
            deleted.append(gone := to_listen(event.body))
            key = make_key(gone.track)
            waiting[gone.time] = [one for one in waiting[gone.time] if make_key(one.track) != key]
            digests[gone.time].add(digest_title(gone.track.song or ""))
        for cells in event.body.get("listens", ()):
            time = cells["time"]
            if time not in digests or digest_title(cells["song"]) not in digests[time]:
                waiting[time].append(to_listen(cells))
    return waiting, deleted


def read_history(store: Store, user: str, job: Callable[[History], T]) -> T:
    """Run `job` on a member's history as it is now."""
    return read_with_pending(store, lambda session, pending: job(History(session, pending, user)))


def delete_listens(store: Store, user: str, listens: Iterable[Listen]) -> None:
    """Delete listens of `History.find` for good."""
    with store.inbox.writing():
        for time, track, _ in listens:
            add_event(store.inbox, user, "delete", to_item(track) | {"time": time})


def to_item(track: Track) -> dict[str, Any]:
    """A track as events name it."""
    return {"id": track.id, "artist": track.artist, "song": track.song}


def to_track(cells: dict[str, Any]) -> Track:
    """The track of an event's item, or of a listen's cells."""
    return Track(cells["artist"], cells.get("song"), cells.get("id"), cells.get("song_mbid"))


def to_listen(cells: dict[str, Any]) -> Listen:
    """The same with its time."""
    return Listen(cells["time"], to_track(cells), cells.get("album"))
