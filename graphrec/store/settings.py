"""The graph's copy of what members have chosen, which a backup carries."""

from graphrec.data.events import Settings
from graphrec.store.base import Session
from graphrec.store.pages import read_page


def read_stored_settings(session: Session, user: str) -> Settings:
    """A user's settings as they were last folded, or else the defaults."""
    page = read_page(session, "settings", ["user", *Settings._fields])
    stored = {row.pop("user"): row for row in ([] if page is None else page.to_pylist())}
    return Settings(**stored.get(user, {}))
