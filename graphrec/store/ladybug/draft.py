"""Filling the next file of the embedded store: a copy of the live one with a change applied."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from graphrec.errors import StoreError
from graphrec.runtime import memory
from graphrec.runtime.progress import task
from graphrec.store import schema
from graphrec.store.change import Change, Delta, frame
from graphrec.store.ladybug.database import connect, open_database
from graphrec.store.ladybug.session import LadybugSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.queries import read_query
from graphrec.store.schema import EdgeTable, GraphTable, NodeTable

# No edge ends at these, so they can be dropped and copied again like a table of edges.
_UNLINKED = (schema.LEDGER, schema.ARRAYS, schema.MARKER)
_BYTES_A_ROW = 100
_EDGES_AT_ONCE = 500_000
_BYTES_AN_OLD_EDGE = 200  # of memory, to read it and copy it


class Draft:
    """The file to write at `path`. `old` is a session on `live`, which a first write lacks."""

    def __init__(
        self, path: Path, live: Snapshot | None, old: LadybugSession, change: Change
    ) -> None:
        self.path, self.live, self.old, self.change = path, live, old, change
        # A dropped node must leave no trace, which only a new file makes sure of.
        drops_nodes = any(
            table in schema.PUBLIC_NODES and rows.dropped.height
            for table, rows in change.deltas.items()
        )
        # Nor is a file without a checksum copied: a fault in its indexes would be sealed in.
        copies = live and live.file.sealed and not old.state.absent
        self.from_scratch = not copies or change.erases or drops_nodes
        self.counts: dict[str, int] = {}
        self.connection: Any = None
        self.one_thread: Any = None

    def write(self) -> dict[str, int]:
        """Write the file, and return how many rows each table that it touched should hold."""
        size = self.live.file.checksum.size if self.live else 0
        rows = sum(delta.size for delta in self.change.deltas.values())
        rows += sum(edges.rows.height for edges in self.change.similar)
        size += _BYTES_A_ROW * rows + sum(map(len, self.change.arrays.values()))
        self._check_room()
        if self.live and not self.from_scratch:
            with self.path.open("wb") as copy:
                self.live.verify(copy.write)
        deltas = self.change.deltas | self._marker_and_arrays()
        with (
            task("Writing the graph", len(schema.TABLES) + 2) as advance,
            open_database(self.path, size, read_only=False) as database,
            connect(database) as self.connection,
            connect(database, threads=1) as self.one_thread,
        ):
            for _, group in groupby(schema.TABLES.values(), lambda table: table.name):
                tables = list(group)
                self._write_tables(tables, deltas)
                advance(len(tables))
            self._write_similar()
            advance(1)
            self._run(read_query("ladybug/checkpoint"))
            advance(1)
        if self.live and self.from_scratch:
            self.live.verify()  # a build may have run for long since the first look
        return self.counts

    def _check_room(self) -> None:
        """Unless edges are only added, their table is written again, however few of them change."""
        for level, heard in schema.HEARD.items():
            delta, edges = self.change.delta_of(heard), self.old.state.sizes.get(level, 0)
            if self.from_scratch or delta.size > delta.added.height:
                job = f"Writing {edges:,} stored counts again"
                memory.require(edges * _BYTES_AN_OLD_EDGE, job, "The graph is unchanged.")

    def _marker_and_arrays(self) -> dict[GraphTable, Delta]:
        marker = {"id": "graphrec", **self.change.state.marker()}
        marker_row = frame(schema.MARKER, [[marker.get(name) for name in schema.MARKER.columns]])
        deltas: dict[GraphTable, Delta] = {
            schema.MARKER: Delta.empty(schema.MARKER)._replace(updated=marker_row)
        }
        retired = set(self.old.state.arrays) - set(self.change.state.arrays)
        if retired or self.change.arrays:
            deltas[schema.ARRAYS] = Delta(
                frame(schema.ARRAYS, list(self.change.arrays.items())),
                frame(schema.ARRAYS),
                frame(schema.ARRAYS, [(key, None) for key in retired]),
            )
        return deltas

    def _write_tables(self, tables: list[GraphTable], deltas: dict[GraphTable, Delta]) -> None:
        """Those of one name, which Ladybug keeps as one."""
        first, changed = tables[0], {table: deltas[table] for table in tables if table in deltas}
        linked = isinstance(first, NodeTable) and first not in _UNLINKED
        only_adds = all(delta.size == delta.added.height for delta in changed.values())
        # Changing edges in place is slow, and some ways of doing it lose rows.
        if self.from_scratch or not (linked or only_adds):
            self._create(*tables)
            for table in tables:
                rows = self._read_old(table)
                self._copy(
                    table, changed[table].apply_to(table, rows) if table in changed else rows
                )
        elif changed:
            self.counts[first.name] = self.old.count(first.name)
            for table, delta in changed.items():
                if isinstance(table, NodeTable) and delta.updated.height:
                    self._update(table, delta.updated)
                self._copy(table, [delta.added])

    def _read_old(self, table: GraphTable) -> Iterator[pl.DataFrame]:
        sizes = {heard: self.old.state.sizes.get(level, 0) for level, heard in schema.HEARD.items()}
        if isinstance(table, NodeTable):
            yield self.old.nodes(table)
        elif (parts := sizes.get(table, 0) // _EDGES_AT_ONCE) < 2:
            yield self.old.edges(table)
        else:
            yield from self.old.edges_in_parts(table, parts)

    def _write_similar(self) -> None:
        old, tables = self.old.state, list(schema.SIMILAR.values())
        kept = set(old.builds) & set(self.change.state.builds)
        parts: dict[EdgeTable, list[pl.DataFrame]] = {table: [] for table in tables}
        if self.from_scratch or kept != set(old.builds):
            self._create(*tables)
            for built in old.models.values():
                items = schema.HEARD[built.level].target
                for nodes, builds in ((schema.USER, built.user_edges), (items, built.item_edges)):
                    table = schema.SIMILAR[nodes]
                    parts[table] += (
                        self._read_similar(table, b) for b in kept & {*builds.values()}
                    )
        elif self.change.similar:
            self.counts["SIMILAR"] = self.old.count("SIMILAR")
        for edges in self.change.similar:
            table = schema.SIMILAR[edges.nodes]
            rows = edges.rows.with_columns(
                model=pl.lit(edges.model), level=pl.lit(edges.level), build=edges.build
            )
            parts[table].append(frame(table, rows.select(*table.columns)))
        for table, frames in parts.items():
            self._copy(table, frames)

    def _read_similar(self, table: EdgeTable, build: int) -> pl.DataFrame:
        """A stored build's edges, without those of the nodes that the change drops."""
        dropped = self.change.delta_of(table.source).dropped["id"].implode()
        dangling = pl.any_horizontal(pl.col(table.keys).is_in(dropped))
        return self.old.similar(table, build).filter(~dangling)

    def _create(self, table: GraphTable, *more_ends: GraphTable) -> None:
        if not self.from_scratch:
            self._run(read_query("ladybug/drop_table", Table=table.name))
            self._run(read_query("ladybug/checkpoint"))  # frees its pages for the new table
        self.counts[table.name] = 0
        if isinstance(table, NodeTable):
            columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
            self._run(read_query("ladybug/create_nodes", columns=columns, **table.blanks))
        else:
            ends = ("FROM {From} TO {To}".format_map(each.blanks) for each in (table, *more_ends))
            properties = (f"{name} {kind}" for name, kind in table.properties.items())
            columns = ", ".join([*ends, *properties])
            self._run(read_query("ladybug/create_edges", TYPE=table.name, columns=columns))

    def _copy(self, table: GraphTable, parts: Iterable[pl.DataFrame]) -> None:
        if not (batches := [_to_arrow(rows) for rows in parts if rows.height]):
            return
        rows = pa.concat_tables(batches)
        kind = "nodes" if isinstance(table, NodeTable) else "edges"
        # Two threads that fill the index of a large table of nodes can deadlock.
        connection = self.one_thread if kind == "nodes" else self.connection
        self._run(read_query(f"ladybug/copy_{kind}", **table.blanks), rows, connection)
        self.counts[table.name] += rows.num_rows

    def _update(self, table: NodeTable, rows: pl.DataFrame) -> None:
        text = read_query(
            "ladybug/update_nodes",
            **table.blanks,
            columns=", ".join(f"{name} AS new_{name}" for name in table.columns),
            assignments=", ".join(f"n.{name} = new_{name}" for name in list(table.columns)[1:]),
        )
        if self._run(text, _to_arrow(rows)) != [[rows.height]]:
            raise StoreError(f"not every {table.name} was updated")

    def _run(
        self, text: str, rows: pa.Table | None = None, connection: Any = None
    ) -> list[list[Any]]:
        parameters = {} if rows is None else {"rows": rows}
        with (connection or self.connection).execute(text, parameters) as result:
            return result.get_all()


def _to_arrow(rows: pl.DataFrame) -> pa.Table:
    # Ladybug gives each batch to one thread.
    batches = rows.iter_slices(1 << 17)
    return pa.concat_tables(part.to_arrow(compat_level=pl.CompatLevel.oldest()) for part in batches)
