"""Writing the embedded store: make the next file beside the live one, check it, swap it in.

Ladybug can lose a table without an error when it is killed or the disk fills, and keeps deleted
text in its file. Neither matters to a file that is not yet in service.
"""

import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from graphrec.errors import StoreError
from graphrec.runtime.address_space import measure_address_space_left
from graphrec.runtime.progress import notice, task
from graphrec.store import schema
from graphrec.store.base import PATIENCE, WAITING, DamagedGraphError, Writer
from graphrec.store.change import Change, Delta, frame
from graphrec.store.ladybug.database import open_database
from graphrec.store.ladybug.seal import write_seal
from graphrec.store.ladybug.session import EmbeddedSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.ladybug.store import EmbeddedStore, released
from graphrec.store.queries import query
from graphrec.store.schema import Edges, Nodes, Table
from graphrec.store.state import State

# No edge ends at these, so they can be dropped and copied again like a table of edges.
_UNLINKED = (schema.LEDGER, schema.ARRAYS, schema.MARKER)
_BYTES_A_ROW = 100


@contextmanager
def writing(store: EmbeddedStore) -> Iterator[Writer]:
    store.exists()  # a damaged, newer or foreign file is refused before anything is made beside it
    workshop = store.path.with_name(f"{store.path.name}.writing")
    with ExitStack() as stack:
        try:
            first = not store.lock_path.exists()
            store.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(store.lock_path, mode=0o600)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                notice(WAITING)
                lock.acquire(timeout=PATIENCE)
            stack.callback(lock.release)
            shutil.rmtree(workshop, ignore_errors=True)  # what a killed writer left
            stack.callback(shutil.rmtree, workshop, ignore_errors=True)
            workshop.mkdir(mode=0o700)
            if first and store.path.exists() and not store.path.stat().st_size:
                store.path.unlink()  # beside a lock, it would be taken for an emptied graph
        except Timeout:
            raise StoreError(f"Another graphrec is still writing to {store.path}.") from None
        except OSError as error:
            raise StoreError(f"{store.path} cannot be written: {error.strerror}.") from error
        reading = stack.enter_context(ExitStack())
        snapshot, session = reading.enter_context(store.reading()) or (None, NoGraph(None, State()))
        session.verify()
        yield EmbeddedWriter(store.path, workshop / "next.lbug", snapshot, session, reading.close)


class NoGraph(EmbeddedSession):
    """What the first load compares its rows with."""

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        return []

    def nodes(self, table: Nodes) -> pl.DataFrame:
        return frame(table)

    def edges(self, table: Edges, sources: Sequence[str] | None = None) -> pl.DataFrame:
        return frame(table)


class EmbeddedWriter:
    def __init__(
        self,
        live: Path,
        draft: Path,
        snapshot: Snapshot | None,
        session: EmbeddedSession,
        let_go: Callable[[], None],
    ) -> None:
        self._live, self._draft, self._snapshot = live, draft, snapshot
        self.session, self._let_go = session, let_go

    def commit(self, change: Change) -> None:
        live = self._live
        try:
            expected = _Draft(self._draft, self._snapshot, self.session, change).write()
            write_seal(self._draft)
            self._check(expected, change.state)
            self._draft.chmod(0o600)
            _sync(self._draft, os.O_RDWR)
            self._let_go()
            with released(live):  # Windows replaces no file that is open
                self._draft.replace(live)
        except DamagedGraphError:
            raise
        except (OSError, RuntimeError, StoreError) as error:
            full = shutil.disk_usage(live.parent).free < 1 << 20
            cause = "the disk is full" if full else str(error).rstrip(".")
            if "buffer pool is full" in cause and measure_address_space_left() < math.inf:
                cause = "`ulimit -v` leaves too little address space for a write this large"
            raise StoreError(f"{live} could not be written, and is unchanged: {cause}.") from error
        with suppress(PermissionError):  # Windows cannot open a folder
            _sync(live.parent, os.O_RDONLY)

    def _check(self, expected: dict[str, int], state: State) -> None:
        try:
            with closing(Snapshot(self._draft)) as written, written.session() as session:
                found = {name: _count(session, name) for name in expected}
        except DamagedGraphError as error:
            raise StoreError("the new file could not be read back") from error
        if found != expected or written.state.revision != state.revision:
            raise StoreError("the new file did not hold all its rows")


class _Draft:
    def __init__(
        self, path: Path, live: Snapshot | None, old: EmbeddedSession, change: Change
    ) -> None:
        self.path, self.live, self.old, self.change = path, live, old, change
        # A dropped node must leave no trace, which only a new file makes sure of.
        drops_nodes = any(
            table in schema.PUBLIC_NODES and rows.dropped.height
            for table, rows in change.deltas.items()
        )
        # Nor is a file without a checksum copied: a fault in its indexes would be sealed in.
        self.anew = not (live and live.file.sealed) or change.erases or drops_nodes
        self.counts: dict[str, int] = {}
        self.connection: Any = None

    def write(self) -> dict[str, int]:
        """Returns how many rows each table that it touched should now hold."""
        import ladybug

        size = self.live.file.checksum.size if self.live else 0
        rows = sum(delta.size for delta in self.change.deltas.values())
        rows += sum(edges.rows.height for edges in self.change.similar)
        size += _BYTES_A_ROW * rows + sum(map(len, self.change.arrays.values()))
        if self.live and not self.anew:
            with self.path.open("wb") as copy:
                self.live.verify(copy.write)
        deltas = self.change.deltas | self._bookkeeping()
        with (
            task("Writing the graph", len(schema.TABLES) + 2) as advance,
            open_database(self.path, size, read_only=False) as database,
            ladybug.Connection(database) as self.connection,
        ):
            for table in schema.TABLES.values():
                self._table(table, deltas.get(table))
                advance(1)
            self._similar()
            advance(1)
            self._run(query("ladybug/checkpoint"))
            advance(1)
        if self.live and self.anew:
            self.live.verify()  # a build may have run for long since the first look
        return self.counts

    def _bookkeeping(self) -> dict[Table, Delta]:
        marker = {"id": "graphrec", **self.change.state.marker()}
        marker_row = frame(schema.MARKER, [[marker.get(name) for name in schema.MARKER.columns]])
        nothing = frame(schema.MARKER)
        deltas: dict[Table, Delta] = {schema.MARKER: Delta(nothing, marker_row, nothing)}
        retired = set(self.old.state.arrays) - set(self.change.state.arrays)
        if retired or self.change.arrays:
            deltas[schema.ARRAYS] = Delta(
                frame(schema.ARRAYS, list(self.change.arrays.items())),
                frame(schema.ARRAYS),
                frame(schema.ARRAYS, [(key, None) for key in retired]),
            )
        return deltas

    def _table(self, table: Table, delta: Delta | None) -> None:
        linked = isinstance(table, Nodes) and table not in _UNLINKED
        # Changing edges in place is slow, and some ways of doing it lose rows.
        if self.anew or (delta and not linked and delta.size > delta.added.height):
            rows = self.old.nodes(table) if isinstance(table, Nodes) else self.old.edges(table)
            self._create(table)
            self._copy(table, delta.applied_to(table, rows) if delta else rows)
        elif delta:
            self.counts[table.name] = _count(self.old, table.name)
            if isinstance(table, Nodes) and delta.updated.height:
                self._update(table, delta.updated)
            self._copy(table, delta.added)

    def _similar(self) -> None:
        old, tables = self.old.state, list(schema.SIMILAR.values())
        kept = set(old.builds) & set(self.change.state.builds)
        parts: dict[Edges, list[pl.DataFrame]] = {table: [] for table in tables}
        if self.anew or kept != set(old.builds):
            self._create(*tables)
            for built in old.models.values():
                items = schema.HEARD[built.level].target
                for nodes, builds in ((schema.USER, built.user_edges), (items, built.item_edges)):
                    table = schema.SIMILAR[nodes]
                    parts[table] += (self.old.similar(table, b) for b in kept & {*builds.values()})
        elif self.change.similar:
            self.counts["SIMILAR"] = _count(self.old, "SIMILAR")
        for edges in self.change.similar:
            table = schema.SIMILAR[edges.nodes]
            rows = edges.rows.with_columns(
                model=pl.lit(edges.model), level=pl.lit(edges.level), build=edges.build
            )
            parts[table].append(frame(table, rows.select(*table.columns)))
        for table, frames in parts.items():
            self._copy(table, pl.concat([frame(table), *frames]))

    def _create(self, table: Table, *more_ends: Edges) -> None:
        if not self.anew:
            self._run(query("ladybug/drop_table", Table=table.name))
            self._run(query("ladybug/checkpoint"))  # frees its pages for the new table
        self.counts[table.name] = 0
        if isinstance(table, Nodes):
            columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
            self._run(
                query("ladybug/create_nodes", Label=table.name, columns=columns, key=table.key)
            )
        else:
            ends = (
                f"FROM {each.source.name} TO {each.target.name}" for each in (table, *more_ends)
            )
            properties = (f"{name} {kind}" for name, kind in table.properties.items())
            columns = ", ".join([*ends, *properties])
            self._run(query("ladybug/create_edges", TYPE=table.name, columns=columns))

    def _copy(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        if isinstance(table, Nodes):
            text = query("ladybug/copy_nodes", Label=table.name)
        else:
            ends = {"From": table.source.name, "To": table.target.name}
            text = query("ladybug/copy_edges", TYPE=table.name, **ends)
        self._run(text, rows)
        self.counts[table.name] += rows.height

    def _update(self, table: Nodes, rows: pl.DataFrame) -> None:
        text = query(
            "ladybug/update_nodes",
            Label=table.name,
            key=table.key,
            columns=", ".join(f"{name} AS new_{name}" for name in table.columns),
            assignments=", ".join(f"n.{name} = new_{name}" for name in list(table.columns)[1:]),
        )
        if self._run(text, rows) != [[rows.height]]:
            raise StoreError(f"not every {table.name} was updated")

    def _run(self, text: str, rows: pl.DataFrame | None = None) -> list[list[Any]]:
        parameters = {} if rows is None else {"rows": _arrow(rows)}
        with self.connection.execute(text, parameters) as result:
            return result.get_all()


def _arrow(rows: pl.DataFrame) -> Any:
    import pyarrow as pa

    # Ladybug gives each batch to one thread.
    batches = rows.iter_slices(1 << 17)
    return pa.concat_tables(part.to_arrow(compat_level=pl.CompatLevel.oldest()) for part in batches)


def _count(session: EmbeddedSession, name: str) -> int:
    if isinstance(schema.TABLES.get(name), Nodes):
        return session.value(query("read/count_nodes", Label=name))
    return session.value(query("read/count_edges", TYPE=name))


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
