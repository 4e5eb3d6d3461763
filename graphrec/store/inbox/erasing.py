"""Ridding the inbox of the bytes of what must go for good, even after a crash."""

from uuid import uuid4

from graphrec.store.inbox.database import Inbox

_DUE = "unerased"
_NEWEST = f"""SELECT coalesce((SELECT max(number) FROM events), 0),
    EXISTS (SELECT 1 FROM departures) OR EXISTS (SELECT 1 FROM facts WHERE name = '{_DUE}')"""


def find_work(inbox: Inbox) -> int | None:
    """The newest event's number, 0 if only a departure or an erasure waits, and else None."""
    if not inbox.exists():
        return None
    ((newest, is_due),) = inbox.rows(_NEWEST)
    return newest if newest or is_due else None


def ask_for_erasure(inbox: Inbox) -> None:
    """Call it in the write that deletes the rows."""
    inbox.write_fact(_DUE, uuid4().hex)


def erase_if_due(inbox: Inbox) -> None:
    """Carry out what was asked for. A request that comes meanwhile stays."""
    if request := inbox.read_fact(_DUE):
        inbox.erase()
        inbox.rows("DELETE FROM facts WHERE name = ? AND value = ?", _DUE, request)
