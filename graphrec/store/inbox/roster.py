"""The operator's list of members."""

from graphrec.results import MemberStatus
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.secrets import list_owners


def list_members(inbox: Inbox) -> list[MemberStatus]:
    """In the order of their names."""
    if not inbox.exists():
        return []
    rows = inbox.rows("SELECT user, date(joined, 'unixepoch'), sharing FROM members ORDER BY user")
    invited, scrobbling = list_owners(inbox, "code"), list_owners(inbox, "token")
    return [
        MemberStatus(user, joined, user in invited, user in scrobbling, sharing)
        for user, joined, sharing in rows
    ]
