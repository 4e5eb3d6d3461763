"""Invitation codes, sessions and scrobbling tokens. Only their hashes are kept."""

import time
from hashlib import sha256
from secrets import token_bytes, token_urlsafe
from typing import Literal
from uuid import UUID

from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.members import writing_for

SecretKind = Literal["code", "session", "token"]

_DAY = 86_400
SECONDS: dict[SecretKind, int | None] = {"code": 7 * _DAY, "session": 400 * _DAY, "token": None}
# A new one ends a member's oldest.
_MOST: dict[SecretKind, int] = {"code": 1, "session": 20, "token": 1}
_LIVE = "coalesce(expires > ?, true)"


def issue(inbox: Inbox, kind: SecretKind, user: str) -> str:
    """A new secret for a member."""
    # Some players take only a UUID for a token.
    secret = str(UUID(bytes=token_bytes(16), version=4)) if kind == "token" else token_urlsafe(24)
    expires = (seconds := SECONDS[kind]) and int(time.time()) + seconds
    older = """DELETE FROM secrets WHERE rowid IN (
        SELECT rowid FROM secrets WHERE kind = ? AND user = ?
        ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
    with writing_for(inbox, user):
        inbox.rows("INSERT INTO secrets VALUES (?, ?, ?, ?)", _hash(secret), kind, user, expires)
        inbox.rows(older, kind, user, _MOST[kind])
    return secret


def find_owner(inbox: Inbox, kind: SecretKind, secret: str) -> str | None:
    """The member whose secret this is, while it is valid."""
    text = f"SELECT user FROM secrets WHERE hash = ? AND kind = ? AND {_LIVE}"
    return inbox.value(text, _hash(secret), kind, time.time()) if inbox.exists() else None


def list_owners(inbox: Inbox, kind: SecretKind) -> set[str]:
    """The members who have a valid secret of this kind."""
    rows = inbox.rows(f"SELECT user FROM secrets WHERE kind = ? AND {_LIVE}", kind, time.time())
    return {user for (user,) in rows}


def revoke(inbox: Inbox, secret: str) -> None:
    """End one secret."""
    inbox.rows("DELETE FROM secrets WHERE hash = ?", _hash(secret))


def revoke_all(inbox: Inbox, kind: SecretKind, user: str) -> None:
    """End all of a member's secrets of one kind."""
    inbox.rows("DELETE FROM secrets WHERE kind = ? AND user = ?", kind, user)


def spend_code(inbox: Inbox, code: str) -> tuple[str, str] | None:
    """The member and a new session, if the invitation was still valid."""
    with inbox.writing():
        if not (user := find_owner(inbox, "code", code)):
            return None
        revoke(inbox, code)
        text = "UPDATE members SET joined = coalesce(joined, ?) WHERE user = ?"
        inbox.rows(text, int(time.time()), user)
        return user, issue(inbox, "session", user)


def _hash(secret: str) -> bytes:
    """Each has over 120 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace")).digest()
