"""Reading the graph together with the events that it does not hold yet."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from graphrec.data.events import Event, Kind
from graphrec.store.base import Session, Store
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.events import read_events

T = TypeVar("T")


class Pending:
    """The inbox as it was when a session began, less what that session's revision holds."""

    def __init__(self, inbox: Inbox, session: Session) -> None:
        self.inbox = inbox
        self.folded = session.state.folded.get(inbox.read_fact("id") or "", 0)

    def list_events(self, kinds: Sequence[Kind], user: str | None = None) -> list[Event]:
        """Everybody's or one user's, oldest first."""
        return read_events(self.inbox, self.folded, kinds, user)


def read_with_pending(store: Store, job: Callable[[Session, Pending], T]) -> T:
    """`Store.read` for a graph that has an inbox. Each event is in exactly one of the two."""
    # The inbox comes first, since an event leaves it only after the graph has got it.
    with store.inbox.reading():
        return store.read(lambda session: job(session, Pending(store.inbox, session)))
