"""Moving the inbox's events into the graph."""

from collections.abc import Sequence
from dataclasses import replace

from graphrec.data.events import Event
from graphrec.data.tables import Listening
from graphrec.ingest.merging import Merged
from graphrec.ingest.merging.events import apply_events
from graphrec.store.base import Store, Writer
from graphrec.store.difference import compute_change
from graphrec.store.inbox.events import drop_events, read_oldest
from graphrec.store.ledger import Ledger
from graphrec.writes import loading

_LISTENS_A_WRITE = 100_000
_EDITS_A_WRITE = 200  # each is a step of its own, and others may be waiting for the lock


def fold(store: Store) -> int:
    """Apply the events that wait now, and return how many. A crash loses and repeats none."""
    inbox, count = store.inbox, 0
    if not inbox.exists():
        return 0
    newest, last = inbox.value("SELECT max(number) FROM events") or 0, 0
    while last < newest:
        with store.writing() as writer:
            name = inbox.read_fact("id") or ""
            last = writer.session.state.folded.get(name, 0)
            if events := _cut(read_oldest(inbox, last, _LISTENS_A_WRITE)):
                _commit(writer, events, name)
                last, count = events[-1].number, count + len(events)
        drop_events(inbox, last)
        if not events:
            break
    return count


def _cut(events: list[Event]) -> list[Event]:
    edits = [at for at, event in enumerate(events) if event.kind != "listens"]
    return events[: edits[_EDITS_A_WRITE]] if len(edits) > _EDITS_A_WRITE else events


def _commit(writer: Writer, events: Sequence[Event], inbox: str) -> None:
    def edit(graph: Listening) -> Merged:
        return apply_events(graph, events)

    session, users = writer.session, None
    if session.state.revision:
        users, ledger = {event.user for event in events}, Ledger(session, [])
        users.update(ledger.rows("private_spans")["user"].unique(), ledger.rows("guessers")["user"])
    stored, merged = loading.merge_narrowly(session, users, edit)
    change = compute_change("fold", stored, merged.listening)
    change.state = replace(change.state, folded=change.state.folded | {inbox: events[-1].number})
    change.erases = bool(merged.erased)
    del stored, merged  # writing needs the memory
    loading.commit_merge(writer, change, edit)
