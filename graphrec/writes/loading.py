"""Adding rows to the graph."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from numbers import Integral

from graphrec.data.tables import Listening
from graphrec.errors import NoGraphError, SettingError
from graphrec.ingest.merging import Merged, merge, users_touched
from graphrec.ingest.merging.counts import CountMode
from graphrec.ingest.merging.private import add_spans
from graphrec.ingest.merging.sources import EXTENDED
from graphrec.ingest.readers.batch import Batch
from graphrec.ingest.readers.dumps import CrowdSize
from graphrec.recommend.matches import count_plays, summarise_plays
from graphrec.results import LoadReport
from graphrec.runtime import memory
from graphrec.store import schema
from graphrec.store.base import Session, Store
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.ledger import Ledger
from graphrec.writes.building import commit_with_models, refit
from graphrec.writes.narrowing import (
    apply_narrowly,
    list_dump_listeners,
    list_people,
    read_everyone,
)

MATCHED = ("known", "artists", "plays", "known_plays", "share")
_BYTES_A_ROW = 200  # at the peak of writing them


def load(
    store: Store,
    batch: Batch,
    prefix: str | None = None,
    counts: CountMode | None = None,
    dry_run: bool = False,
) -> LoadReport:
    """Merge a batch into the graph, in one write. With `dry_run`, only tell what would change."""
    merge_into = partial(merge, batch=batch, prefix=prefix, counts=counts)
    if dry_run:
        try:
            stored, merged = store.read(lambda session: _merge(session, batch, prefix, merge_into))
        except NoGraphError:
            stored, merged = None, merge_into(Listening())
        return _report(batch, stored, merged)
    with store.writing() as writer:

        def merge_everyone() -> Listening:
            return merge_into(read_everyone(writer.session).listening).listening

        stored, merged = _merge(writer.session, batch, prefix, merge_into)
        change = compute_change("load", stored, merged.listening)
        report = _report(batch, stored, merged)
        del stored, merged  # writing needs the memory
        change.erases = bool(report.private_removed)
        if change.erases and change.state.models:  # they have learned from the private plays
            refit(change, merge_everyone(), change.state.models.values())
        if change.deltas:
            _check_room(sum(delta.size for delta in change.deltas.values()))
            commit_with_models(writer, change, merge_everyone)
    return report


def _report(batch: Batch, stored: Contents | None, merged: Merged) -> LoadReport:
    return LoadReport(
        batch.read,
        merged.stored,
        dict(merged.skipped.most_common()),
        [asdict(row) for row in batch.bad_rows],
        _report_matched(stored, merged),
        merged.raised,
        merged.lowered,
        merged.examples,
        merged.erased,
    )


def bound_crowd(store: Store, listeners: int, prefix: str | None) -> CrowdSize:
    """The bound on the listeners from dumps, with those whom the graph has under this prefix."""
    if isinstance(listeners, bool) or not isinstance(listeners, Integral) or listeners < 1:
        raise SettingError(f"--listeners must be a whole number of 1 or more, not {listeners!r}.")
    try:
        users = store.read(lambda session: session.nodes(schema.USER), unfinished_ok=True)["id"]
    except NoGraphError:
        return CrowdSize(int(listeners))
    own = users.filter(users.str.starts_with(prefix or "")).str.strip_prefix(prefix or "")
    return CrowdSize(int(listeners), own.to_list())


def _report_matched(stored: Contents | None, merged: Merged) -> dict[str, dict[str, float]]:
    if not merged.matched:
        return {}
    plays = count_plays(stored, merged.listening, merged.matched)
    return {
        user: dict(zip(MATCHED, (*artists, *summarise_plays(plays, user)), strict=True))
        for user, artists in merged.matched.items()
    }


def _merge(
    session: Session, batch: Batch, prefix: str | None, merge_into: Callable[[Listening], Merged]
) -> tuple[Contents, Merged]:
    users = None
    if session.state.revision:
        known = Listening(private_spans=Ledger(session, []).rows("private_spans"))
        owners, people = set(known.private_spans["user"].unique()), list_people(session)
        if any(part.source == EXTENDED for part in batch.parts):
            people += list_dump_listeners(session, add_spans(known, batch.parts).private_spans)
        users = users_touched(batch, prefix=prefix, with_sessions=owners, people=people)
    return apply_narrowly(session, users, merge_into, lambda _, merged: merged.unsettled)


def _check_room(rows: int) -> None:
    fitting = int(memory.available() / _BYTES_A_ROW)
    remedy = f"Load it in parts of at most {fitting:,} rows, each with whole users."
    memory.require(rows * _BYTES_A_ROW, f"Storing {rows:,} rows", remedy)
