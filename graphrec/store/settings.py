"""The graph's copy of what members have chosen, which a backup carries."""

from graphrec.data.events import Settings
from graphrec.store.base import Session
from graphrec.store.pages import read_page


def read_stored_settings(session: Session) -> dict[str, Settings]:
    """Each member's settings as they were last folded."""
    page = read_page(session, "settings", ["user", *Settings._fields])
    return {row.pop("user"): Settings(**row) for row in (page.to_pylist() if page else ())}
