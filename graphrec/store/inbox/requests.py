"""Requests for friendship. One is kept for any name, so that asking tells nobody who is here."""

from graphrec.data.names import name_key
from graphrec.errors import TooLargeError
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.events import add_event
from graphrec.store.inbox.members import writing_for

MOST_REQUESTS = 200


def list_incoming(inbox: Inbox, user: str) -> list[str]:
    """Who has asked a member, and was not declined."""
    text = "SELECT user FROM requests WHERE key = ? AND NOT declined ORDER BY rowid"
    return [asker for (asker,) in inbox.rows(text, name_key(user))]


def list_outgoing(inbox: Inbox, user: str) -> list[str]:
    """The names that a member has asked. One that declined looks like any other."""
    rows = inbox.rows("SELECT name FROM requests WHERE user = ? ORDER BY rowid", user)
    return [name for (name,) in rows]


def ask(inbox: Inbox, user: str, name: str) -> bool:
    """Keep a request or, if the other has asked too, make them friends and return true."""
    with writing_for(inbox, user):
        if asker := _find_asker(inbox, user, name):
            _drop_both(inbox, user, asker)
            add_event(inbox, user, "friend", {}, asker)
            return True
        inbox.rows("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, 0)", user, name_key(name), name)
        if len(list_outgoing(inbox, user)) > MOST_REQUESTS:
            raise TooLargeError(f"You have {MOST_REQUESTS} open requests. Withdraw some first.")
        return False


def end(inbox: Inbox, user: str, name: str, friend: str | None) -> None:
    """End the friendship with `friend`, or else any request between the member and that name."""
    with inbox.writing():
        if friend:
            _drop_both(inbox, user, friend)
            add_event(inbox, user, "unfriend", {}, friend)
            return
        _drop(inbox, user, name)
        text = "UPDATE requests SET declined = 1 WHERE user = ? AND key = ?"
        inbox.rows(text, _find_asker(inbox, user, name), name_key(user))


def _find_asker(inbox: Inbox, user: str, name: str) -> str | None:
    askers = inbox.rows("SELECT user FROM requests WHERE key = ?", name_key(user))
    return next((asker for (asker,) in askers if name_key(asker) == name_key(name)), None)


def _drop(inbox: Inbox, user: str, name: str) -> None:
    inbox.rows("DELETE FROM requests WHERE user = ? AND key = ?", user, name_key(name))


def _drop_both(inbox: Inbox, one: str, other: str) -> None:
    _drop(inbox, one, other)
    _drop(inbox, other, one)
