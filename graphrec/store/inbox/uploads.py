"""Members' uploaded files, which wait in a folder beside the inbox until they are loaded."""

import json
import shutil
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.members import writing_for

MOST_OF_A_MEMBER, MOST_OF_ALL = 10, 40  # that wait
_REMEMBERED = 20  # finished ones, for each member
_OPEN = "state IN ('arriving', 'waiting')"


class Upload(NamedTuple):
    """A file that waits."""

    user: str
    path: Path
    options: dict[str, str]


def locate_upload(inbox: Inbox, key: str, name: str) -> Path:
    """It has a folder of its own, since some formats are known by their file's name."""
    return _locate_folder(inbox) / key / name


def begin_upload(inbox: Inbox, user: str, name: str, options: dict[str, str]) -> str | None:
    """The id of a new upload, or None if too many wait."""
    with writing_for(inbox, user):
        text = f"SELECT total(user = ?), count(*) FROM uploads WHERE {_OPEN}"
        ((own, everyone),) = inbox.rows(text, user)
        if own >= MOST_OF_A_MEMBER or everyone >= MOST_OF_ALL:
            return None
        older = f"""DELETE FROM uploads WHERE rowid IN (
            SELECT rowid FROM uploads WHERE user = ? AND NOT {_OPEN}
            ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
        inbox.rows(older, user, _REMEMBERED)
        text = "INSERT INTO uploads (id, user, name, options) VALUES (?, ?, ?, ?)"
        inbox.rows(text, key := uuid4().hex, user, name, json.dumps(options))
    return key


def accept_upload(inbox: Inbox, key: str) -> bool:
    """Queue a file that is whole on the disk. False if its row has gone meanwhile."""
    return bool(inbox.rows("UPDATE uploads SET state = 'waiting' WHERE id = ? RETURNING id", key))


def end_upload(inbox: Inbox, key: str, state: Literal["loaded", "failed"], message: str) -> None:
    """Record how it fared, and remove its file."""
    inbox.rows("UPDATE uploads SET state = ?, message = ? WHERE id = ?", state, message, key)
    sweep_uploads(inbox)


def drop_arriving(inbox: Inbox, key: str | None = None) -> None:
    """Give up one upload that never arrived whole, or all such."""
    inbox.rows("DELETE FROM uploads WHERE state = 'arriving' AND id = coalesce(?, id)", key)
    sweep_uploads(inbox)


def sweep_uploads(inbox: Inbox) -> None:
    """Remove the files that nothing waits for, such as those of a member who has left."""
    found = list(_locate_folder(inbox).glob("*"))  # first, or a new one could be taken for waste
    wanted = {key for (key,) in inbox.rows(f"SELECT id FROM uploads WHERE {_OPEN}")}
    for folder in found:
        if folder.name not in wanted:
            shutil.rmtree(folder, ignore_errors=True)


def list_waiting(inbox: Inbox) -> dict[str, str]:
    """The member of each upload that waits, the oldest first."""
    return dict(inbox.rows("SELECT id, user FROM uploads WHERE state = 'waiting' ORDER BY rowid"))


def read_upload(inbox: Inbox, key: str) -> Upload | None:
    """An upload, while it waits."""
    text = "SELECT user, name, options FROM uploads WHERE id = ? AND state = 'waiting'"
    for user, name, options in inbox.rows(text, key):
        return Upload(user, locate_upload(inbox, key, name), json.loads(options))
    return None


def list_uploads(inbox: Inbox, user: str) -> list[tuple[str, str, str, str]]:
    """The id, name, state and message of a member's uploads, the newest first."""
    text = """SELECT id, name, state, message FROM uploads
        WHERE user = ? AND state != 'arriving' ORDER BY rowid DESC"""
    return inbox.rows(text, user)


def _locate_folder(inbox: Inbox) -> Path:
    return Path(f"{inbox.path}.uploads")
