"""Adding rows to the graph."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from numbers import Integral

from graphrec.data.tables import Listening
from graphrec.errors import NoGraphError, SettingError
from graphrec.ingest.merging import Merged, merge, users_touched
from graphrec.ingest.merging.counts import CountMode
from graphrec.ingest.merging.frames import ids
from graphrec.ingest.merging.twins import remove_twins, skip_known_twins
from graphrec.ingest.readers.batch import Batch
from graphrec.ingest.readers.dumps import CrowdSize
from graphrec.recommend.matches import count_plays, summarise_plays
from graphrec.results import LoadReport
from graphrec.runtime import memory
from graphrec.runtime.progress import notice
from graphrec.store import schema
from graphrec.store.base import Session, Store
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.ledger import Ledger
from graphrec.writes.building import commit_with_models, refit
from graphrec.writes.narrowing import apply_narrowly, list_people, read_everyone
from graphrec.writes.twins import find_candidates, list_heard_elsewhere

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

    def merge_into(graph: Listening, session: Session | None = None) -> Merged:
        """Without a `session`, the graph holds everyone's plays."""
        merged = merge(graph, skip_known_twins(batch, graph), prefix=prefix, counts=counts)
        return remove_twins(
            graph, merged, lambda: list_heard_elsewhere(session, graph) if session else ids([])
        )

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
        change.erases = bool(report.private_removed or change.delta_of(schema.USER).dropped.height)
        if change.erases and change.state.models:  # they have learned from what goes
            refit(change, merge_everyone(), change.state.models.values())
        if change.deltas:
            _check_room(sum(delta.size for delta in change.deltas.values()))
            commit_with_models(writer, change, merge_everyone)
    return report


def _report(batch: Batch, stored: Contents | None, merged: Merged) -> LoadReport:
    for listener, user in sorted(merged.twins.items()):
        notice(f"By their listens, {listener} is {user!r}, so the crowd leaves that listener out.")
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
    session: Session, batch: Batch, prefix: str | None, merge_into: Callable[..., Merged]
) -> tuple[Contents, Merged]:
    users = None
    if session.state.revision:
        owners = set(Ledger(session, []).rows("private_spans")["user"].unique())
        users = users_touched(
            batch, prefix=prefix, with_sessions=owners, people=list_people(session)
        )
    edit = partial(merge_into, session=session)
    stored, merged = apply_narrowly(session, users, edit, lambda _, merged: merged.unsettled)
    if not (candidates := find_candidates(stored, merged.listening)):
        return stored, merged
    users = [*candidates.union(stored.users or (), list_people(session))]
    del stored, merged  # the next round needs the memory
    return apply_narrowly(session, users, edit, lambda _, merged: merged.unsettled)


def _check_room(rows: int) -> None:
    fitting = int(memory.available() / _BYTES_A_ROW)
    remedy = f"Load it in parts of at most {fitting:,} rows, each with whole users."
    memory.require(rows * _BYTES_A_ROW, f"Storing {rows:,} rows", remedy)
