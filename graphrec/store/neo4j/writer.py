"""Writing to Neo4j, whose heap holds no large transaction.

A small change is one transaction. A large one is first stored as a journal, so that the next
writer can finish it after a kill. New edges and arrays of models are written aside, and the
marker switches to them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import polars as pl
from neo4j import WRITE_ACCESS
from neo4j.exceptions import Neo4jError

from graphrec.errors import StoreError
from graphrec.runtime.progress import notice, task
from graphrec.store import blobs, schema
from graphrec.store.base import Writer
from graphrec.store.change import Change, EdgeSet, frame
from graphrec.store.neo4j.batches import (
    ROWS_A_TRANSACTION,
    Deltas,
    RowBatch,
    check_sizes,
    fit_one_transaction,
    split_into_batches,
)
from graphrec.store.neo4j.failures import (
    SECONDS_TO_RETRY_A_WRITE,
    is_bad_value,
    is_too_heavy,
    retry,
)
from graphrec.store.neo4j.journal import JOURNAL, journal_pieces
from graphrec.store.neo4j.lock import Statement, Steps, WriteLock
from graphrec.store.neo4j.recovery import Recovery, Refusal
from graphrec.store.neo4j.store import ServerSession, ServerStore
from graphrec.store.queries import query
from graphrec.store.schema import Edges, Nodes

_LOCK = Nodes("GraphRecLock", {"id": "STRING"})
_LONGEST_REASON = 160


@contextmanager
def writing(store: ServerStore) -> Iterator[Writer]:
    """Hold the lock, on a graph in which no earlier write is unfinished."""
    with store.connected(WRITE_ACCESS) as driver_session, store.connected(WRITE_ACCESS) as holder:
        session = _WriterSession(driver_session)
        session.refuse_foreign()
        _constrain(session)
        lock = WriteLock(holder)
        try:
            retry(lock.hold, SECONDS_TO_RETRY_A_WRITE)
            session.refresh()
            last = session.marker.step if session.marker else None
            writer = ServerWriter(session, Steps(driver_session, lock, last))
            writer.recover()
            yield writer
        finally:
            lock.release()


class _WriterSession(ServerSession):
    """A writer's job cannot start again as a reader's does, so each query is retried."""

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        return retry(partial(super().rows, text, **parameters), SECONDS_TO_RETRY_A_WRITE)

    def edges(self, table: Edges, sources: Sequence[str] | None = None) -> pl.DataFrame:
        return retry(partial(super().edges, table, sources), SECONDS_TO_RETRY_A_WRITE)

    def similar(self, table: Edges, build: int) -> pl.DataFrame:
        return retry(partial(super().similar, table, build), SECONDS_TO_RETRY_A_WRITE)


def _constrain(session: ServerSession) -> None:
    present = {name for (name,) in session.rows(query("neo4j/constraints"))}
    for nodes in (*schema.NODES, JOURNAL, _LOCK):
        if (name := f"graphrec_{nodes.name}") not in present:
            session.rows(
                query("neo4j/create_constraint", name=name, Label=nodes.name, key=nodes.key)
            )


class ServerWriter:
    """Commits changes while the lock is held."""

    def __init__(self, session: ServerSession, steps: Steps) -> None:
        self.session, self._steps = session, steps

    def recover(self) -> None:
        """Finish or clear away what a killed or failed writer left."""
        marker = self.session.marker
        if marker and marker.unfinished:
            notice(f"Completing the unfinished `{marker.unfinished}`.")
            if left_out := self._finish_journal():
                notice(left_out)
        elif marker and marker.busy:
            self._mark(busy=False)
        if marker and marker.debris:
            self._sweep()

    def commit(self, change: Change) -> None:
        """Write the change. Past a limit, nothing of it is written."""
        check_sizes(change.deltas)
        old = self.session.state
        journalled = not fit_one_transaction(change.deltas)
        aside = journalled or change.similar or change.arrays
        retiring = old.models and (old.builds, old.arrays) != (
            change.state.builds,
            change.state.arrays,
        )
        if not self.session.marker:
            self._mark(**old.marker())
        if aside or retiring:
            self._mark(debris=True)
        try:
            self._put_blobs(schema.ARRAYS, change.arrays)
            for edges in change.similar:
                self._add_similar(edges)
            for pieces in journal_pieces(change) if journalled else ():
                self._put_blobs(JOURNAL, pieces)
        except KeyboardInterrupt:
            with suppress(StoreError):  # if a commit was cut off, the next writer sweeps
                self._sweep()
            raise
        left_out = ""
        if journalled:
            left_out = self._apply_journalled(change)
        elif change.deltas:
            self._apply_at_once(change)
        else:
            self._mark(**change.state.marker())
        if aside or retiring:
            self._sweep(edges=bool(set(old.builds) - set(self.session.state.builds)))
        if left_out:
            raise StoreError(left_out)

    def _mark(self, **properties: Any) -> None:
        self._steps.write([_marking(properties)])
        self.session.refresh()

    def _apply_at_once(self, change: Change) -> None:
        batches = split_into_batches(change.deltas, again=False)
        statements = [*(batch.statement() for batch in batches), _marking(change.state.marker())]
        # Readers can see a commit half applied, so they wait for this one too.
        self._mark(busy=True)
        try:
            self._steps.write(statements)
        except Neo4jError:
            self._mark(busy=False)
            raise
        self._mark(busy=False)

    def _apply_journalled(self, change: Change) -> str:
        """Returns what was left out, which the server's own constraints can make necessary."""
        self._mark(busy=True, unfinished=change.job)
        if self._apply(change.deltas, again=False):
            return self._finish_journal()
        self._mark(**change.state.marker(), unfinished=None, busy=False)
        return ""

    def _finish_journal(self) -> str:
        recovery = Recovery(self.session, self._steps, partial(self._apply, again=True))
        self._mark(**recovery.finish().marker(), unfinished=None, busy=False)
        return recovery.report()

    def _apply(self, deltas: Deltas, *, again: bool) -> list[Refusal]:
        """The first time round it stops at a refusal, and leaves the rest to recovery."""
        refusals: list[Refusal] = []
        with task("Writing the graph", sum(delta.size for delta in deltas.values())) as advance:
            for batch in split_into_batches(deltas, again=again):
                for refusal in self._write_or_halve(batch):
                    if not again:
                        return [refusal]
                    refusals.append(refusal)
                advance(batch.rows.height)
        return refusals

    def _write_or_halve(self, batch: RowBatch) -> Iterator[Refusal]:
        """Halving gets a batch into a small heap, and finds the rows that Neo4j refuses."""
        try:
            self._steps.write([batch.statement()])
        except Neo4jError as error:
            if batch.rows.height > 1 and (is_bad_value(error) or is_too_heavy(error)):
                for half in batch.halve():
                    yield from self._write_or_halve(half)
            elif is_bad_value(error) and batch.verb != "DELETE":
                yield Refusal(batch.table, batch.rows, (error.message or "")[:_LONGEST_REASON])
            else:
                raise

    def _add_similar(self, edges: EdgeSet) -> None:
        text = query("neo4j/add_similar", Label=edges.nodes.name)
        names = {"model": edges.model, "level": edges.level, "build": edges.build}
        lists = edges.rows.group_by("source", maintain_order=True).agg("target", "score")
        batch = pl.col("target").list.len().cum_sum() // ROWS_A_TRANSACTION
        with task(f"Storing {edges.model}", edges.rows.height) as advance:
            for rows in lists.with_columns(batch=batch).partition_by("batch", include_key=False):
                self._steps.write([(text, {"rows": rows.rows(), **names})])
                advance(int(rows["target"].list.len().sum()))

    def _put_blobs(self, table: Nodes, pieces: Mapping[str, bytes]) -> None:
        for piece in pieces.items():
            self._steps.write([RowBatch(table, "MERGE", frame(table, [piece])).statement()])

    def _sweep(self, *, edges: bool = True) -> None:
        state = self.session.state
        with task("Clearing away old edges"):
            if edges:
                text = query("neo4j/sweep_similar")
                self.session.rows(text, builds=state.builds, step=self._steps.last)
            for table, kept in ((schema.ARRAYS, set(state.arrays)), (JOURNAL, set())):
                for key in set(blobs.stored_ids(self.session, table)) - kept:
                    piece = frame(table, [(key, None)])
                    self._steps.write([RowBatch(table, "DELETE", piece).statement()])
        self._mark(debris=False)


def _marking(properties: dict[str, Any]) -> Statement:
    return query("neo4j/set_marker"), {"properties": properties}
