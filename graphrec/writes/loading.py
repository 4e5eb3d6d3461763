"""Adding rows to the graph."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from numbers import Integral

from graphrec.data.tables import Listening
from graphrec.errors import NoGraphError, SettingError
from graphrec.ingest.merging import Merged, merge, users_touched
from graphrec.ingest.merging.counts import CountMode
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

# Past this many users, one scan of everybody's plays is quicker than looking each one up.
_MANY_USERS = 5000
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
    else:
        with store.writing() as writer:
            stored, merged = _merge(writer.session, batch, prefix, merge_into)
            change = compute_change("load", stored, merged.listening)
            if merged.erased:  # the models have learned from the private plays
                change.erases = True
                refit(change, merged.listening, change.state.models.values())
            if change.deltas:
                _check_room(sum(delta.size for delta in change.deltas.values()))
                whole = partial(_merge_whole_graph, stored, merged, merge_into)
                commit_with_models(writer, change, whole)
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


def _merge_whole_graph(
    stored: Contents, merged: Merged, merge_into: Callable[[Listening], Merged]
) -> Listening:
    """All tables after the load. If only some users' plays were read, that takes a second merge."""
    if stored.users is not None:
        merged = merge_into(Contents(stored.session).listening)
    return merged.listening


def _merge(
    session: Session, batch: Batch, prefix: str | None, merge_into: Callable[[Listening], Merged]
) -> tuple[Contents, Merged]:
    """The stored tables, with the plays of at least those whom the batch touches, and the merge."""
    users = None
    if session.state.revision:
        spans = Ledger(session, []).rows("private_spans")
        users = users_touched(batch, prefix=prefix, with_sessions=set(spans["user"].unique()))
    if users is not None and len(users) < _MANY_USERS:
        stored = Contents(session, users)
        merged = merge_into(stored.listening)
        if not merged.needs_everyone or set(stored.listening.users["id"]) <= set(users):
            return stored, merged
    stored = Contents(session)
    return stored, merge_into(stored.listening)


def _check_room(rows: int) -> None:
    fitting = int(memory.available() / _BYTES_A_ROW)
    remedy = f"Load it in parts of at most {fitting:,} rows, each with whole users."
    memory.require(rows * _BYTES_A_ROW, f"Storing {rows:,} rows", remedy)
