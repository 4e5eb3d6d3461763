"""Members' logins on the library's Subsonic server, and what each has been sent."""

from dataclasses import dataclass, field
from uuid import uuid4

from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.erasing import ask_for_erasure
from graphrec.store.inbox.members import writing_for


@dataclass(frozen=True)
class Recipient:
    """A member's account, and the playlist that is theirs now."""

    user: str
    server: str
    username: str
    password: str = field(repr=False)
    version: str


def set_login(inbox: Inbox, user: str, server: str, username: str, password: str) -> None:
    """Keep a member's login, in place of any other."""
    with writing_for(inbox, user):
        drop_login(inbox, user)
        text = "INSERT INTO logins (id, user, server, username, password) VALUES (?, ?, ?, ?, ?)"
        inbox.rows(text, uuid4().hex, user, server, username, password)


def drop_login(inbox: Inbox, user: str) -> None:
    """Send this member nothing more, and have their password erased."""
    with inbox.writing():
        if inbox.rows("DELETE FROM logins WHERE user = ? RETURNING id", user):
            ask_for_erasure(inbox)


def describe_login(inbox: Inbox, user: str) -> tuple[str | None, str | None, str]:
    """The username, state and message of a member's login."""
    text = "SELECT username, state, message FROM logins WHERE user = ?"
    return next(iter(inbox.rows(text, user)), (None, None, ""))


def list_unsent(inbox: Inbox, week: str) -> list[str]:
    """The ids of the logins that lack their member's playlist of this week."""
    text = """SELECT id FROM logins JOIN playlists USING (user)
        WHERE week = ? AND sent != week || preview ORDER BY logins.rowid"""
    return [key for (key,) in inbox.rows(text, week)]


def read_recipient(inbox: Inbox, key: str) -> Recipient | None:
    """A login, while it is kept."""
    text = """SELECT user, server, username, password, week || preview
        FROM logins JOIN playlists USING (user) WHERE id = ?"""
    return next((Recipient(*row) for row in inbox.rows(text, key)), None)


def record_sent(inbox: Inbox, key: str, version: str) -> None:
    """Note that a playlist has arrived."""
    inbox.rows(
        "UPDATE logins SET state = 'sent', message = '', sent = ? WHERE id = ?", version, key
    )


def record_unsent(inbox: Inbox, key: str, message: str) -> None:
    """Note why it has not."""
    inbox.rows("UPDATE logins SET state = 'failed', message = ? WHERE id = ?", message, key)
