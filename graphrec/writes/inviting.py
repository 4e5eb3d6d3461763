"""Making somebody a member."""

import unicodedata
from contextlib import suppress

from graphrec.data.addresses import DEFAULT_URL, format_invitation, normalise_public_url
from graphrec.data.events import Settings
from graphrec.data.names import name_key
from graphrec.errors import NoGraphError, SettingError
from graphrec.results import Invitation
from graphrec.runtime.progress import notice
from graphrec.store import catalogue
from graphrec.store.base import Session, Store
from graphrec.store.inbox import members, secrets
from graphrec.store.settings import read_stored_settings
from graphrec.writes.folding import fold

_LONGEST_USERNAME = 100


def invite(store: Store, name: str, url: str | None) -> Invitation:
    """A link for a new member, or a new link for one who is locked out."""
    url, inbox = url and normalise_public_url(url), store.inbox
    name = unicodedata.normalize("NFC", name.strip())  # as the readers leave a user's name
    if not (0 < len(name) <= _LONGEST_USERNAME and name.isprintable()):
        raise SettingError(
            f"{name!r:.60} is no name: use 1 to {_LONGEST_USERNAME} printable characters."
        )
    if {".", ".."} & {*name.split("/")} or not name.strip("/"):
        raise SettingError(f"{name!r} is no name: players would drop it from their addresses.")
    if not (inbox.exists() and name in members.read_members(inbox)):
        fold(store)  # whoever left under this name must be gone first
        members.add_member(inbox, name, _read_settings(store, name))
        fold(store)
    code = secrets.issue(inbox, "code", name)
    return Invitation(format_invitation(url or inbox.read_fact("url") or DEFAULT_URL, code), code)


def _read_settings(store: Store, name: str) -> Settings:
    """Those that a restored graph has for them. The name must not be a slip for another's."""

    def read(session: Session) -> tuple[list[str], Settings]:
        users = [entry.id for entry in catalogue.read_entries(session, "user")]
        return users, read_stored_settings(session).get(name, Settings())

    users, settings = list[str](), Settings()
    with suppress(NoGraphError):
        users, settings = store.read(read)
    invited = members.read_members(store.inbox) if store.inbox.exists() else ()
    for other in (*invited, *(() if name in users else users)):
        if name_key(other) == name_key(name):
            raise SettingError(
                f"There is already {other!r}. Invite that name if they are one person, or else "
                "choose a name that differs by more than letter case, spacing or how it is encoded."
            )
    if name in users:
        notice(f"The graph already has a user {name!r}. Whoever opens this link gets their data.")
    return settings
