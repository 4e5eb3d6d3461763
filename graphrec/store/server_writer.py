"""Writing to Neo4j, whose heap holds no large transaction.

A small change is one transaction. A large one is first stored as a journal, so that the next
writer can finish it after a kill. New edges and arrays of models are written aside, and the
marker switches to them.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import neo4j
import polars as pl

from graphrec.progress import notice, task
from graphrec.store import blobs, schema
from graphrec.store.base import WAITING, Writer
from graphrec.store.change import Change, Delta, EdgeSet, frame
from graphrec.store.queries import query
from graphrec.store.schema import Nodes, Table
from graphrec.store.server import ServerSession, ServerStore

ROWS_A_TRANSACTION = 20_000
_JOURNAL = Nodes("GraphRecJournal", {"id": "STRING", "data": "BLOB"})
_LOCK = Nodes("GraphRecLock", {"id": "STRING"})

Statement = tuple[str, dict[str, Any], int]  # text, parameters, rows


@contextmanager
def writing(store: ServerStore) -> Iterator[Writer]:
    with (
        store.connected(neo4j.WRITE_ACCESS) as driver_session,
        store.connected(neo4j.WRITE_ACCESS) as holder,
    ):
        session = ServerSession(driver_session)
        session.refuse_foreign()
        _constrain(session)
        if session.writer_is_alive():
            notice(WAITING)
        with holder.begin_transaction(metadata={"graphrec": "writer"}) as lock:
            lock.run(query("neo4j/lock")).consume()
            session.refresh()
            writer = ServerWriter(session, lock)
            writer.recover()
            yield writer
            lock.rollback()


def _constrain(session: ServerSession) -> None:
    present = {name for (name,) in session.rows(query("neo4j/constraints"))}
    for nodes in (*schema.NODES, _JOURNAL, _LOCK):
        if (name := f"graphrec_{nodes.name}") not in present:
            session.rows(
                query("neo4j/create_constraint", name=name, Label=nodes.name, key=nodes.key)
            )


class ServerWriter:
    def __init__(self, session: ServerSession, lock: neo4j.Transaction) -> None:
        self.session, self._lock = session, lock

    def recover(self) -> None:
        """Finish or clear away what a killed writer left."""
        marker = self.session.marker
        if marker and marker.unfinished:
            notice(f"Completing the unfinished `{marker.unfinished}`.")
            deltas, final = self._read_journal()
            self._apply(deltas, again=True)
            self._mark(**final, unfinished=None, busy=False)
        elif marker and marker.busy:
            self._mark(busy=False)
        if marker and marker.debris:
            self._sweep()

    def commit(self, change: Change) -> None:
        old = self.session.state
        journalled = sum(map(_weight, change.deltas.items())) > ROWS_A_TRANSACTION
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
            if journalled:
                self._write_journal(change)
        except KeyboardInterrupt:
            self._sweep()
            raise
        if journalled:
            self._mark(busy=True, unfinished=change.job)
            self._apply(change.deltas, again=False)
            self._mark(**change.state.marker(), unfinished=None, busy=False)
        elif change.deltas:
            self._apply_at_once(change)
        else:
            self._mark(**change.state.marker())
        if aside or retiring:
            self._sweep(edges=bool(set(old.builds) - set(change.state.builds)))

    def _mark(self, **properties: Any) -> None:
        self._lock.run("RETURN 1").consume()  # fails if the lock was lost with its connection
        self.session.rows(query("neo4j/set_marker"), properties=properties)
        self.session.refresh()

    def _apply_at_once(self, change: Change) -> None:
        # Readers can see a commit half applied, so they wait for this one too.
        self._mark(busy=True)
        with self.session.driver_session.begin_transaction() as transaction:
            for text, parameters, _ in _statements(change.deltas, again=False):
                transaction.run(text, parameters).consume()
            transaction.run(query("neo4j/set_marker"), properties=change.state.marker()).consume()
        self._mark(busy=False)

    def _apply(self, deltas: Mapping[Table, Delta], *, again: bool) -> None:
        with task("Writing the graph", sum(delta.size for delta in deltas.values())) as advance:
            for text, parameters, rows in _statements(deltas, again=again):
                self.session.rows(text, **parameters)
                advance(rows)

    def _add_similar(self, edges: EdgeSet) -> None:
        text = query("neo4j/add_similar", Label=edges.nodes.name)
        lists = edges.rows.group_by("source", maintain_order=True).agg("target", "score")
        batch = pl.col("target").list.len().cum_sum() // ROWS_A_TRANSACTION
        with task(f"Storing {edges.model}", edges.rows.height) as advance:
            for rows in lists.with_columns(batch=batch).partition_by("batch", include_key=False):
                self.session.rows(
                    text, rows=rows.rows(), model=edges.model, level=edges.level, build=edges.build
                )
                advance(int(rows["target"].list.len().sum()))

    def _put_blobs(self, table: Nodes, pieces: Mapping[str, bytes]) -> None:
        for key, data in pieces.items():
            self.session.rows(_put_query(table, "MERGE"), id=[key], data=[data])

    def _write_journal(self, change: Change) -> None:
        self._put_blobs(
            _JOURNAL, blobs.pieces("marker", json.dumps(change.state.marker()).encode())
        )
        for table, delta in change.deltas.items():
            for kind, rows in delta._asdict().items():
                buffer = BytesIO()
                rows.write_parquet(buffer)
                self._put_blobs(_JOURNAL, blobs.pieces(f"{table.name}/{kind}", buffer.getvalue()))

    def _read_journal(self) -> tuple[dict[Table, Delta], dict[str, Any]]:
        stored = blobs.read(self.session, _JOURNAL, blobs.stored_ids(self.session, _JOURNAL))
        deltas = {
            table: Delta(
                *(frame(table, pl.read_parquet(stored[f"{name}/{kind}"])) for kind in Delta._fields)
            )
            for name, table in schema.TABLES.items()
            if f"{name}/added" in stored
        }
        return deltas, json.loads(stored["marker"])

    def _sweep(self, *, edges: bool = True) -> None:
        state = self.session.state
        with task("Clearing away old edges"):
            if edges:
                self.session.rows(query("neo4j/sweep_similar"), builds=state.builds)
            for table, kept in ((schema.ARRAYS, set(state.arrays)), (_JOURNAL, set())):
                for key in set(blobs.stored_ids(self.session, table)) - kept:
                    self.session.rows(_drop_query(table), id=[key])
        self._mark(debris=False)


def _weight(entry: tuple[Table, Delta]) -> int:
    """About how many rows' worth of heap a delta takes."""
    table, delta = entry
    if table is not schema.LEDGER:
        return delta.size
    return sum(int(rows.estimated_size()) for rows in delta) // 500


def _statements(deltas: Mapping[Table, Delta], *, again: bool) -> Iterator[Statement]:
    """In order, nodes before their edges. With `again`, some may have been run before."""
    for table in schema.TABLES.values():
        if table not in deltas:
            continue
        added, updated, dropped = deltas[table]
        for text, rows in (
            (_drop_query(table), dropped.select(table.keys)),
            (_put_query(table, "MERGE"), updated),
            (_put_query(table, "MERGE" if again else "CREATE"), added),
        ):
            # In order of their keys, a batch touches few pages and few locks.
            step = 1 if table is schema.LEDGER else ROWS_A_TRANSACTION
            for batch in rows.sort(table.keys[0]).iter_slices(step):
                yield text, batch.to_dict(as_series=False), batch.height


def _blanks(table: Table) -> dict[str, str]:
    if isinstance(table, Nodes):
        return {"Label": table.name, "key": table.key}
    ends = {"From": table.source.name, "To": table.target.name, "key": table.target.key}
    return {"TYPE": table.name, **ends}


def _drop_query(table: Table) -> str:
    return query(f"neo4j/drop_{'nodes' if isinstance(table, Nodes) else 'edges'}", **_blanks(table))


def _put_query(table: Table, verb: str) -> str:
    kind, variable = ("nodes", "n") if isinstance(table, Nodes) else ("edges", "r")
    names = list(table.columns)[len(table.keys) :]
    assignments = ", ".join(f"{variable}.{name} = ${name}[row]" for name in names)
    return query(
        f"neo4j/put_{kind}",
        VERB=verb,
        assignments=assignments and f"SET {assignments}",
        **_blanks(table),
    )
