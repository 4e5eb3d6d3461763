"""The Last.fm and ListenBrainz accounts that members have the server follow."""

import time
from typing import NamedTuple
from uuid import uuid4

from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.members import writing_for


class Followed(NamedTuple):
    """An account, and the times between which the graph holds its listens."""

    user: str
    service: str
    account: str
    oldest: int | None
    newest: int


def set_account(inbox: Inbox, user: str, service: str, account: str | None) -> None:
    """Follow an account from its start, in place of any other of that service. None stops."""
    with writing_for(inbox, user):
        inbox.rows("DELETE FROM accounts WHERE user = ? AND service = ?", user, service)
        if account is not None:
            text = "INSERT INTO accounts (id, user, service, account) VALUES (?, ?, ?, ?)"
            inbox.rows(text, uuid4().hex, user, service, account)


def list_accounts(inbox: Inbox, user: str) -> list[tuple[str, str, str, str]]:
    """The service, name, state and message of a member's accounts."""
    text = """SELECT service, account, state, coalesce(nullif(message, ''), remark)
        FROM accounts WHERE user = ? ORDER BY service"""
    return inbox.rows(text, user)


def list_due(inbox: Inbox) -> list[str]:
    """The ids of those to pull now: new ones, and then those that have waited longest."""
    text = "SELECT id FROM accounts WHERE due <= ? ORDER BY due, rowid"
    return [key for (key,) in inbox.rows(text, time.time())]


def list_catching_up(inbox: Inbox) -> set[str]:
    """The members whose first pull has not ended."""
    return {user for (user,) in inbox.rows("SELECT user FROM accounts WHERE state = 'waiting'")}


def read_account(inbox: Inbox, key: str) -> Followed | None:
    """An account, while it is followed."""
    text = "SELECT user, service, account, oldest, newest FROM accounts WHERE id = ?"
    return next((Followed(*row) for row in inbox.rows(text, key)), None)


def record_progress(inbox: Inbox, key: str, oldest: int | None, newest: int) -> None:
    """Note how much of an account the graph now holds."""
    inbox.rows("UPDATE accounts SET oldest = ?, newest = ? WHERE id = ?", oldest, newest, key)


def record_remark(inbox: Inbox, key: str, remark: str) -> None:
    """Note what the member is to read whenever there is no failure to tell."""
    inbox.rows("UPDATE accounts SET remark = ? WHERE id = ?", remark, key)


def record_pull(inbox: Inbox, key: str, state: str, message: str, due: int) -> None:
    """Note how a pull ended, and when the next is due."""
    text = "UPDATE accounts SET state = ?, message = ?, due = ? WHERE id = ?"
    inbox.rows(text, state, message, due, key)
