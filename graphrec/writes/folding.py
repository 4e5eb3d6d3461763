"""Moving the inbox's events into the graph."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from graphrec.data.events import Event
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.events import apply_events
from graphrec.runtime.progress import notice
from graphrec.store.base import Session, Store, Writer
from graphrec.store.difference import compute_change
from graphrec.store.inbox.database import Inbox, InboxError
from graphrec.store.inbox.erasing import ask_for_erasure, erase_if_due, find_work
from graphrec.store.inbox.events import drop_events, read_oldest
from graphrec.store.inbox.faulty import set_aside
from graphrec.store.inbox.members import read_departures
from graphrec.store.ledger import Ledger
from graphrec.writes import building, loading
from graphrec.writes.forgetting import finish_departures

_LISTENS_A_WRITE = 100_000
_EDITS_A_WRITE = 200  # each is a step of its own, and others may be waiting for the lock
_UNWANTED = reasons.PRIVATE, reasons.MAYBE_PRIVATE, reasons.DELETED  # in the inbox's bytes too


def fold(store: Store) -> int:
    """Finish any departures, apply the events that wait now, and return how many those were.

    A crash loses and repeats none.
    """
    inbox, count = store.inbox, 0
    if (newest := find_work(inbox)) is None:
        return 0
    while True:
        with store.writing() as writer:
            with inbox.reading():  # so that no event gets ahead of an earlier departure
                name, departed = inbox.read_fact("id") or "", read_departures(inbox)
                last = writer.session.state.folded.get(name, 0)
                events = _cut(read_oldest(inbox, last, _LISTENS_A_WRITE))
            if departed:
                finish_departures(writer, inbox, departed)
            elif events:
                _commit(writer, inbox, events, name)
                last, count = events[-1].number, count + len(events)
        drop_events(inbox, last)
        if last >= newest or not (events or departed):
            break
    with suppress(InboxError):  # a long read holds the log, so the next fold tries again
        erase_if_due(inbox)
    return count


def list_touched(session: Session, events: Sequence[Event]) -> set[str] | None:
    """The users whose plays the events need at first. None is everyone."""
    if not session.state.revision:
        return None
    ledger = Ledger(session, [])
    others = (ledger.rows(name)["user"].unique() for name in ("private_spans", "guessers"))
    return {event.user for event in events}.union(*others)


def _cut(events: list[Event]) -> list[Event]:
    edits = [at for at, event in enumerate(events) if event.kind != "listens"]
    return events[: edits[_EDITS_A_WRITE]] if len(edits) > _EDITS_A_WRITE else events


def _commit(writer: Writer, inbox: Inbox, events: Sequence[Event], name: str) -> None:
    failed: set[int] = set()
    session, edit = writer.session, partial(apply_events, events=events, failed=failed)
    stored, merged = loading.merge_narrowly(session, list_touched(session, events), edit)
    if failed:
        set_aside(inbox, failed)
        notice(
            f"{len(failed):,} events cannot be folded. The inbox keeps them for the next `serve`."
        )
    if merged.erased or not merged.skipped.keys().isdisjoint(_UNWANTED):
        ask_for_erasure(inbox)
    change = compute_change("fold", stored, merged.listening)
    change.state = replace(change.state, folded=change.state.folded | {name: events[-1].number})
    is_private = bool(merged.erased)
    deletes = merged.listening.deletions.height > stored.listening.deletions.height
    del stored, merged  # writing needs the memory
    everyone = partial(loading.merge_everyone, session, edit)
    if not loading.refit_if_erasing(change, is_private, everyone):
        building.postpone_refits(session, change, deletes, everyone)
    writer.commit(change)
