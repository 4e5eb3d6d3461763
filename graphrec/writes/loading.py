"""Adding rows to the graph."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial
from numbers import Integral

from graphrec.data.tables import Listening
from graphrec.errors import NoGraphError, SettingError
from graphrec.ingest.merging import Merged, merge, tombstones, users_touched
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
from graphrec.store.change import Change
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.inbox.erasing import ask_for_erasure
from graphrec.store.ledger import Ledger
from graphrec.store.pages import read_page
from graphrec.writes.building import commit_with_models, refit
from graphrec.writes.narrowing import apply_narrowly, list_people, read_everyone
from graphrec.writes.twins import find_candidates, list_heard_elsewhere

Edit = Callable[[Listening], Merged]

MATCHED = ("known", "artists", "plays", "known_plays", "share")
_BYTES_A_ROW = 200  # at the peak of writing them


def load(
    store: Store,
    batch: Batch,
    prefix: str | None = None,
    counts: CountMode | None = None,
    dry_run: bool = False,
    check: Callable[[], None] = lambda: None,
) -> LoadReport:
    """Merge a batch into the graph, in one write. With `dry_run`, only tell what would change.

    `check` is called once the lock is held, and may raise an error to call the load off.
    """

    def edit(graph: Listening) -> Merged:
        return merge(graph, skip_known_twins(batch, graph), prefix=prefix, counts=counts)

    def merge_into(session: Session) -> tuple[Contents, Merged]:
        return merge_narrowly(session, _list_touched(session, batch, prefix), edit)

    if dry_run:
        try:
            stored, merged = store.read(merge_into)
        except NoGraphError:
            stored, merged = None, _without_twins(edit, None, Listening())
        return _report(batch, stored, merged)
    with store.writing() as writer:
        check()
        stored, merged = merge_into(writer.session)
        change = compute_change("load", stored, merged.listening)
        report = _report(batch, stored, merged)
        del stored, merged  # writing needs the memory
        if change.deltas:
            everyone = partial(merge_everyone, writer.session, edit)
            refit_if_erasing(change, bool(report.private_removed), everyone)
            if report.private_removed and store.inbox.exists():  # they may have been scrobbled
                ask_for_erasure(store.inbox)
            _check_room(sum(delta.size for delta in change.deltas.values()))
            commit_with_models(writer, change, everyone)
    return report


def merge_narrowly(
    session: Session, users: Collection[str] | None, edit: Edit
) -> tuple[Contents, Merged]:
    """`apply_narrowly` for an edit that adds listens, which may show a listener to be a twin."""
    edit = partial(_without_twins, edit, session)
    stored, merged = apply_narrowly(session, users, edit, lambda _, merged: merged.unsettled)
    if not (candidates := find_candidates(stored, merged.listening)):
        return stored, merged
    users = [*candidates.union(stored.users or (), list_people(session))]
    del stored, merged  # the next round needs the memory
    return apply_narrowly(session, users, edit, lambda _, merged: merged.unsettled)


def merge_everyone(session: Session, edit: Edit) -> Listening:
    """The whole graph as `edit` leaves it."""
    return _without_twins(edit, None, read_everyone(session).listening).listening


def refit_if_erasing(change: Change, is_private: bool, everyone: Callable[[], Listening]) -> bool:
    """Fit every model again if the change drops private plays or a twin, and tell whether so."""
    if is_private or change.delta_of(schema.USER).dropped.height:
        change.mark_erasing()
        if change.state.models:  # they have learned from what goes
            refit(change, everyone(), change.state.models.values())
    return change.erases


def _without_twins(edit: Edit, session: Session | None, graph: Listening) -> Merged:
    """Without a `session`, the graph holds everyone's plays."""
    return remove_twins(
        graph, edit(graph), lambda: list_heard_elsewhere(session, graph) if session else ids([])
    )


def _report(batch: Batch, stored: Contents | None, merged: Merged) -> LoadReport:
    for listener, user in sorted(merged.twins.items()):
        notice(f"By their listens, {listener} is {user!r}, so the crowd leaves that listener out.")
    if merged.doubtful:
        notice(
            f"Listens held back, because by their times they may be from a private session: "
            f"{merged.doubtful:,}. To get those of other players back, load Spotify's extended "
            "history and a file of these listens in one command."
        )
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


def refuse_forgotten(store: Store, user: str) -> None:
    """Raise `InputError` for the name of a forgotten user, before any file is read."""

    def is_forgotten(session: Session) -> bool:
        has_any = read_page(session, "tombstones", ["key"]) is not None
        return has_any and tombstones.is_forgotten(Contents(session, []).listening, user)

    if store.exists() and store.read(is_forgotten, unfinished_ok=True):
        tombstones.refuse(user)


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


def _list_touched(session: Session, batch: Batch, prefix: str | None) -> list[str] | None:
    if not session.state.revision:
        return None
    ledger = Ledger(session, [])
    owners = set(ledger.rows("private_spans")["user"].unique())
    users = users_touched(batch, prefix=prefix, with_sessions=owners, people=list_people(session))
    return None if users is None else [*{*users, *ledger.rows("guessers")["user"]}]


def _check_room(rows: int) -> None:
    fitting = int(memory.available() / _BYTES_A_ROW)
    remedy = f"Load it in parts of at most {fitting:,} rows, each with whole users."
    memory.require(rows * _BYTES_A_ROW, f"Storing {rows:,} rows", remedy)
