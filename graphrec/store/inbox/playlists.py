"""Which playlist each member has."""

from typing import NamedTuple

from graphrec.store.inbox.database import Inbox


class PlaylistVersion(NamedTuple):
    """A member's playlist of one week, and the sliders that made it."""

    week: str
    beta: float
    discover: float
    preview: str = ""  # a checksum of its songs, while it is not stored


def read_stored(inbox: Inbox, user: str, week: str) -> PlaylistVersion | None:
    """The member's playlist of this week, if the graph has it."""
    text = "SELECT week, beta, discover FROM playlists WHERE user = ? AND week = ? AND preview = ''"
    return next((PlaylistVersion(*row) for row in inbox.rows(text, user, week)), None)


def list_unserved(inbox: Inbox, week: str | None) -> list[str]:
    """Those who have joined, and have no stored playlist of this week. With None, all of them."""
    text = """SELECT user FROM members WHERE joined IS NOT NULL AND user NOT IN (
        SELECT user FROM playlists WHERE week = ? AND preview = '') ORDER BY user"""
    return [user for (user,) in inbox.rows(text, week)]


def record_version(inbox: Inbox, user: str, version: PlaylistVersion) -> None:
    """Make this the member's latest playlist, unless they have left."""
    text = "REPLACE INTO playlists SELECT user, ?, ?, ?, ? FROM members WHERE user = ?"
    inbox.rows(text, *version, user)
