"""Who is a member, what they have chosen, and who has left."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from graphrec.data.events import Settings
from graphrec.data.names import name_key
from graphrec.errors import NotMemberError
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.erasing import ask_for_erasure
from graphrec.store.inbox.events import add_event


def add_member(inbox: Inbox, user: str, settings: Settings) -> None:
    """Make a user a member, unless they are one."""
    with inbox.writing():
        if user not in read_members(inbox):
            inbox.rows("INSERT INTO members VALUES (?, ?, ?, ?, NULL)", user, *settings)
            add_event(inbox, user, "join", settings._asdict())
            inbox.write_fact("invited", "yes")


def read_members(inbox: Inbox) -> dict[str, Settings]:
    """Everybody who was invited and has not left, in the order of their names."""
    rows = inbox.rows("SELECT user, sharing, beta, discover FROM members ORDER BY user")
    return {user: Settings(*settings) for user, *settings in rows}


def read_settings(inbox: Inbox, user: str) -> Settings:
    """Raises `NotMemberError` for anybody but a member."""
    if not (rows := inbox.rows("SELECT sharing, beta, discover FROM members WHERE user = ?", user)):
        raise NotMemberError
    return Settings(*rows[0])


@contextmanager
def writing_for(inbox: Inbox, user: str) -> Iterator[None]:
    """`Inbox.writing`, but `NotMemberError` if the member has left since they were admitted."""
    with inbox.writing():
        read_settings(inbox, user)
        yield


def change_settings(inbox: Inbox, user: str, changes: dict) -> None:
    """They hold at once. The graph gets a copy, so that a backup has them."""
    with inbox.writing():
        old = read_settings(inbox, user)
        if (new := old._replace(**changes)) != old:
            text = "UPDATE members SET sharing = ?, beta = ?, discover = ? WHERE user = ?"
            inbox.rows(text, *new, user)
            add_event(inbox, user, "settings", new._asdict())


def depart(inbox: Inbox, user: str) -> None:
    """End a user's sessions and tokens, drop their events, and ask the graph to forget them."""
    with inbox.writing():
        inbox.rows("DELETE FROM members WHERE user = ?", user)
        for table in ("events", "faulty"):
            inbox.rows(f"DELETE FROM {table} WHERE other = ?", user)
        inbox.rows("DELETE FROM requests WHERE key = ?", name_key(user))
        inbox.rows("INSERT OR IGNORE INTO departures VALUES (?)", user)


def read_departures(inbox: Inbox) -> list[str]:
    """Those who have left, and whom the graph may still hold."""
    return [user for (user,) in inbox.rows("SELECT user FROM departures")]


def drop_departures(inbox: Inbox, users: Iterable[str]) -> None:
    """Delete the last rows that name these users, once the graph has forgotten them."""
    with inbox.writing():
        ask_for_erasure(inbox)
        for user in users:
            inbox.rows("DELETE FROM departures WHERE user = ?", user)
