"""The writes that wait in the inbox."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from graphrec.data.events import Event, Kind
from graphrec.errors import NotMemberError
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.erasing import ask_for_erasure

_COLUMNS = "number, user, kind, body, other"


class Backlog(NamedTuple):
    """What the graph does not hold yet."""

    listens: int
    edits: int  # all other events
    seconds: float  # that the oldest has waited


def add_event(
    inbox: Inbox, user: str, kind: Kind, body: dict[str, Any], other: str | None = None
) -> None:
    """Keep a member's write for good. Raises `NotMemberError` if they have left."""
    # Numbers follow the clock, so an older copy of the inbox repeats none that the graph has seen.
    text = """INSERT INTO events VALUES (
        max(?, coalesce((SELECT seq + 1 FROM sqlite_sequence WHERE name = 'events'), 0)),
        ?, ?, ?, ?, ?)"""
    size = len(body["listens"]) if kind == "listens" else 1
    try:
        inbox.rows(text, time.time_ns() // 1000, user, kind, other, size, to_json(body))
    except sqlite3.IntegrityError:
        raise NotMemberError from None


def read_events(
    inbox: Inbox, after: int, kinds: Sequence[Kind], user: str | None = None
) -> list[Event]:
    """Everybody's or one user's events of some kinds with a number above `after`, in order."""
    chosen = f"kind IN ({', '.join('?' * len(kinds))}){' AND user = ?' * (user is not None)}"
    text = f"SELECT {_COLUMNS} FROM events WHERE {chosen} AND +number > ? ORDER BY +number"
    return list(map(_to_event, inbox.rows(text, *kinds, *filter(None, [user]), after)))


def read_newest(inbox: Inbox, after: int, user: str, most: int) -> list[Event]:
    """A user's last batches of listens above `after`, until they hold `most`."""
    text = f"""SELECT {_COLUMNS} FROM events WHERE number IN (
        SELECT number FROM (
            SELECT number, sum(size) OVER (ORDER BY number DESC) - size AS later
            FROM events WHERE kind = 'listens' AND user = ? AND +number > ?)
        WHERE later < ?)"""
    return list(map(_to_event, inbox.rows(text, user, after, most)))


def read_last_number(inbox: Inbox, user: str) -> int:
    """That of a user's newest event which may change their list, or 0."""
    text = """SELECT coalesce(max(number), 0) FROM events INDEXED BY events_by_kind
        WHERE kind IN ('listens', 'delete', 'mark', 'know') AND user = ?"""
    return inbox.value(text, user)


def read_oldest(inbox: Inbox, after: int, most: int) -> list[Event]:
    """The next events above `after`, until they hold `most` listens and edits."""
    text = f"""SELECT {_COLUMNS} FROM events WHERE number IN (
        SELECT number FROM (
            SELECT number, sum(size) OVER (ORDER BY number) - size AS earlier
            FROM events WHERE number > ?)
        WHERE earlier < ?) ORDER BY number"""
    return list(map(_to_event, inbox.rows(text, after, most)))


def drop_events(inbox: Inbox, last: int) -> None:
    """Delete the events up to this number, once the graph holds them."""
    with inbox.writing():
        if inbox.value("SELECT 1 FROM events WHERE kind = 'delete' AND number <= ?", last):
            ask_for_erasure(inbox)
        inbox.rows("DELETE FROM events WHERE number <= ?", last)


def count_backlog(inbox: Inbox, after: int = 0) -> Backlog:
    """How much waits above the number `after`."""
    text = """SELECT total(size * (kind = 'listens')), total(kind != 'listens'), min(number)
        FROM events INDEXED BY events_by_kind WHERE number > ?"""
    ((listens, edits, oldest),) = inbox.rows(text, after)
    waited = max(time.time() - oldest / 1e6, 0) if oldest else 0
    return Backlog(int(listens), int(edits), round(waited, 1))


def count_waiting(inbox: Inbox, user: str) -> int:
    """One user's listens and edits in the inbox."""
    text = "SELECT total(size) FROM events INDEXED BY events_by_kind WHERE user = ?"
    return int(inbox.value(text, user))


def list_senders(inbox: Inbox) -> list[tuple[Kind, str]]:
    """Each kind of event that waits, with each member who sent one."""
    return inbox.rows("SELECT DISTINCT kind, user FROM events INDEXED BY events_by_kind")


def _to_event(row: Sequence[Any]) -> Event:
    number, user, kind, body, other = row
    return Event(number, user, kind, from_json(body), other)
