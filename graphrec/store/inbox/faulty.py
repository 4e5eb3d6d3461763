"""Events that a fold could not apply. They were acknowledged, so they are kept."""

from collections.abc import Collection

from pydantic_core import from_json

from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.events import add_event


def set_aside(inbox: Inbox, numbers: Collection[int]) -> None:
    """Copy these events, before the graph records that it has got past them."""
    text = "REPLACE INTO faulty SELECT number, user, kind, other, body FROM events WHERE number = ?"
    with inbox.writing():
        for number in numbers:
            inbox.rows(text, number)


def retry_faulty(inbox: Inbox) -> None:
    """Put them back in the queue, as a newer graphrec may be able to apply them."""
    if count_faulty(inbox):
        with inbox.writing():
            rows = inbox.rows("SELECT user, kind, body, other FROM faulty ORDER BY number")
            for user, kind, body, other in rows:
                add_event(inbox, user, kind, from_json(body), other)
            inbox.rows("DELETE FROM faulty")


def count_faulty(inbox: Inbox) -> int:
    """How many there are."""
    return inbox.value("SELECT count(*) FROM faulty")
