"""Filling the next file of the embedded store: a copy of the live one with a change applied."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, starmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from graphrec.data.tables import Id
from graphrec.errors import StoreError
from graphrec.runtime import memory
from graphrec.runtime.progress import task
from graphrec.store import blobs, schema
from graphrec.store.change import Change, Delta, EdgeSet, frame, name_edges
from graphrec.store.ladybug.database import connect, open_database
from graphrec.store.ladybug.seal import PAGE
from graphrec.store.ladybug.session import LadybugSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.queries import read_query
from graphrec.store.schema import EdgeTable, GraphTable, NodeTable

# No edge ends at these, so they can be dropped and copied again like a table of edges.
_UNLINKED = (schema.LEDGER, schema.MARKER)
_ROWS_A_BATCH = 1 << 15  # Ladybug gives each batch to one thread
_PLAIN = re.compile(r"[\w+/-]+", re.ASCII)
_BYTES_A_ROW = 100
_BYTES_AS_RECORDS = 20 << 20  # records are copied more often than Arrow's columns
_COPIES_OF_A_BLOB = 6  # that Ladybug may hold while it copies and checkpoints them
_BYTES_AN_OLD_EDGE = 200  # of memory, to read it and copy it
# In the time that Ladybug takes to pass over one edge in a search.
_STEPS_A_COPY, _STEPS_AN_UPDATE = 200, 5000


class Draft:
    """The file to write at `path`. `old` is a session on `live`, which a first write lacks.

    A file that is at `path` already is a whole copy of `live`.
    """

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
        self.sizes: dict[GraphTable, int] = {
            heard: old.state.sizes.get(level, 0) for level, heard in schema.HEARD.items()
        }
        self.counts: dict[str, int] = {}
        self.connection: Any = None
        self.one_thread: Any = None

    def write(self) -> dict[str, int]:
        """Write the file, and return how many rows each table that it touched should hold."""
        self._check_room()
        if self.from_scratch:
            self.path.unlink(missing_ok=True)
        elif self.live and not self.path.exists():
            copy_live(self.live, self.path)
        deltas = self.change.deltas | {schema.MARKER: self._update_marker()}
        with (
            task("Writing the graph", len(schema.TABLES) + 2) as advance,
            open_database(self.path, self._estimate_size(), read_only=False) as database,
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

    def _estimate_size(self) -> int:
        """The bytes that Ladybug needs room for. What is written again counts like what is new."""
        rows = sum(delta.size for delta in self.change.deltas.values())
        rows += sum(edges.rows.height for edges in self.change.similar)
        for heard, edges in self.sizes.items():
            delta = self.change.delta_of(heard)
            # Each updated edge holds a copy of its block in memory, so a few can hold all.
            if self.from_scratch or delta.updated.height or delta.dropped.height:
                rows += edges
        stays = set(self.old.state.builds) & set(self.change.state.builds)
        if stays and not self._similar_fits_in_place():
            rows += self.old.count("SIMILAR")
        old = self.live.file.checksum.size if self.live else 0
        arrays = sum(map(len, self.change.arrays.values()))
        if self.from_scratch or set(self.old.state.arrays) != set(self.change.state.arrays):
            kept = set(self.old.state.arrays) & set(self.change.state.arrays)
            arrays += min(blobs.PIECE * len(kept), old)
        return old + _BYTES_A_ROW * rows + _COPIES_OF_A_BLOB * (arrays + self._measure_ledger())

    def _measure_ledger(self) -> int:
        """At most how many of its bytes are written."""
        delta = self.change.delta_of(schema.LEDGER)
        if not (self.from_scratch or delta.size):
            return 0
        extents = self.old.rows(read_query("ladybug/pages", Label=schema.LEDGER.name))
        new = sum(rows["data"].bin.size().cast(pl.Int64).sum() for rows in delta[:2])
        return int(new) + PAGE * sum(pages for _, _, _, pages, *_ in extents)

    def _check_room(self) -> None:
        for heard, edges in self.sizes.items():
            if not self._fits_in_place(heard, self.change.delta_of(heard)):
                job = f"Writing {edges:,} stored counts again"
                memory.require(edges * _BYTES_AN_OLD_EDGE, job, "The graph is unchanged.")

    def _fits_in_place(self, table: GraphTable, delta: Delta) -> bool:
        """Whether the copied table can take the change. If not, it is written again."""
        if self.from_scratch or delta.dropped.height:  # deleting can damage other rows
            return False
        if isinstance(table, NodeTable):
            return table not in _UNLINKED or delta.updated.is_empty()
        if delta.updated.is_empty() or table not in self.sizes:
            return delta.updated.is_empty()
        return self._count_steps(table, delta.updated) <= self.sizes[table] * _STEPS_A_COPY

    def _count_steps(self, heard: EdgeTable, updated: pl.DataFrame) -> int:
        """To update an edge, Ladybug searches all those of both its ends."""
        text = read_query("view/item_counts", HEARD=heard.name, Item=heard.target.name)
        counts = self.old.rows(text, users=updated["source"].unique().to_list())
        users = pl.DataFrame(counts, {"source": pl.String, "items": pl.Int64}, orient="row")
        items = self.old.nodes(heard.target).select("listeners", target="id")
        ends = updated.join(users, "source").join(items, "target")
        return int((ends["items"] + ends["listeners"] + _STEPS_AN_UPDATE).sum())

    def _update_marker(self) -> Delta:
        marker = {"id": "graphrec", **self.change.state.marker()}
        row = frame(schema.MARKER, [[marker.get(name) for name in schema.MARKER.columns]])
        return Delta.empty(schema.MARKER)._replace(updated=row)

    def _write_arrays(self) -> None:
        """All of them if any changes: Ladybug would write them all again to add one."""
        retired = set(self.old.state.arrays) - set(self.change.state.arrays)
        if not (self.from_scratch or retired or self.change.arrays):
            return
        kept = (key for key in blobs.stored_ids(self.old, schema.ARRAYS) if key not in retired)
        pieces = {key: blobs.read_piece(self.old, schema.ARRAYS, key) for key in kept}
        rows = [*starmap(_wrap_piece, (pieces | self.change.arrays).items())]
        self._write_again({schema.ARRAYS: pa.concat_tables(rows) if rows else pa.table({})})

    def _write_tables(self, tables: list[GraphTable], deltas: dict[GraphTable, Delta]) -> None:
        """Those of one name, which Ladybug keeps as one."""
        first, changed = tables[0], {table: deltas[table] for table in tables if table in deltas}
        if first is schema.ARRAYS:
            self._write_arrays()
        elif self.from_scratch or not all(starmap(self._fits_in_place, changed.items())):
            self._write_again(
                {table: self._read_new(table, changed.get(table)) for table in tables}
            )
        elif changed:
            self.counts[first.name] = self.old.count(first.name)
            for table, delta in changed.items():
                if delta.updated.height:
                    self._update(table, delta.updated)
                self._copy(table, _to_arrow([delta.added]))

    def _write_again(self, tables: dict[GraphTable, pa.Table]) -> None:
        first, rows = next(iter(tables.items()))
        # A column of nulls is as slow to copy as any other, but quick to add.
        if rows and first in self.sizes and rows["last_played"].null_count == len(rows):
            assert isinstance(first, EdgeTable)
            counts = schema.without_times(first)
            self._write_again({counts: rows.select(list(counts.columns))})
            for column in schema.PLAY_TIMES.items():
                self._run(read_query("ladybug/add_column", column=" ".join(column), **first.blanks))
            return
        self._create(*tables)
        for table, rows in tables.items():
            self._copy(table, rows)

    def _read_new(self, table: GraphTable, delta: Delta | None) -> pa.Table:
        old = self.old.nodes(table) if isinstance(table, NodeTable) else self.old.edges(table)
        return _to_arrow(delta.apply_to(table, old) if delta else [old])

    def _write_similar(self) -> None:
        sets, later = self.change.similar, {}
        if not self._similar_fits_in_place():
            sets = [*self._read_kept_similar(), *sets]
            later = _find_constants(sets)
            self._create(*(_without(table, later) for table in schema.SIMILAR.values()))
        elif sets:
            self.counts["SIMILAR"] = self.old.count("SIMILAR")
        for nodes, whole in schema.SIMILAR.items():
            table = _without(whole, later)
            parts = (
                frame(table, rows.with_columns(**_as_literals(edges)).select(*table.columns))
                for edges in sets
                if edges.nodes is nodes
                for rows in edges.rows.iter_slices(_ROWS_A_BATCH)
            )
            self._copy(table, _to_arrow(parts))
        for name, value in later.items():
            column = f"{name} {whole.properties[name]} DEFAULT {value!r}"
            self._run(read_query("ladybug/add_column", column=column, **whole.blanks))

    def _similar_fits_in_place(self) -> bool:
        if self.from_scratch or set(self.old.state.builds) - set(self.change.state.builds):
            return False
        # An edge takes nearly twice as long to join a filled table as a new one.
        added = sum(edges.rows.height for edges in self.change.similar)
        return not added or added <= 2 * self.old.count("SIMILAR")

    def _read_kept_similar(self) -> Iterator[EdgeSet]:
        """The stored sets that stay, without the edges of nodes that the change drops."""
        for built in self.old.state.models.values():
            items = schema.HEARD[built.level].target
            for nodes, builds in ((schema.USER, built.user_edges), (items, built.item_edges)):
                table = _without(schema.SIMILAR[nodes], ("model", "level", "build"))
                dropped = self.change.delta_of(nodes).dropped["id"].implode()
                dangling = pl.any_horizontal(pl.col(table.keys).is_in(dropped))
                for part, build in builds.items():
                    if build in self.change.state.builds:
                        rows = self.old.similar(table, build).filter(~dangling)
                        rows = rows.cast({"source": Id, "target": Id})
                        yield EdgeSet(nodes, name_edges(built.name, part), built.level, build, rows)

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

    def _copy(self, table: GraphTable, rows: pa.Table) -> None:
        if not rows:
            return
        # Two threads that fill the index of a large table of nodes can deadlock.
        connection = self.one_thread if isinstance(table, NodeTable) else self.connection
        # Given Arrow, Ladybug imports any pandas, which takes a seventh of a small refresh.
        if table in (schema.MARKER, schema.ARRAYS) and rows.nbytes < _BYTES_AS_RECORDS:
            columns = ", ".join(f"row.{name}" for name in table.columns)
            text = read_query("ladybug/copy_records", columns=columns, **table.blanks)
            self._run(text, rows.to_pylist(), connection)
        else:
            # By name, since a column that was added later is the table's last.
            names = ", ".join(name for name in table.columns if name not in table.keys)
            columns = f"({names})" if names else ""
            text = read_query(f"ladybug/copy_{_kind_of(table)}", columns=columns, **table.blanks)
            self._run(text, rows, connection)
        self.counts[table.name] += rows.num_rows

    def _update(self, table: GraphTable, rows: pl.DataFrame) -> None:
        values = (name for name in table.columns if name not in table.keys)
        text = read_query(
            f"ladybug/update_{_kind_of(table)}",
            **table.blanks,
            columns=", ".join(f"{name} AS new_{name}" for name in table.columns),
            assignments=", ".join(f"n.{name} = new_{name}" for name in values),
        )
        if self._run(text, _to_arrow([rows])) != [[rows.height]]:
            raise StoreError(f"not every {table.name} was updated")

    def _run(
        self, text: str, rows: pa.Table | list[dict] | None = None, connection: Any = None
    ) -> list[list[Any]]:
        parameters = {} if rows is None else {"rows": rows}
        with (connection or self.connection).execute(text, parameters) as result:
            return result.get_all()


def copy_live(live: Snapshot, path: Path) -> None:
    """Copy the live file, and verify the very bytes that are copied."""
    with path.open("wb") as copy:
        live.verify(copy.write)


def _kind_of(table: GraphTable) -> str:
    return "nodes" if isinstance(table, NodeTable) else "edges"


def _without(table: EdgeTable, names: Collection[str]) -> EdgeTable:
    return replace(table, properties={k: v for k, v in table.properties.items() if k not in names})


def _as_literals(edges: EdgeSet) -> dict[str, pl.Expr]:
    return {name: pl.lit(value) for name, value in edges.shared.items()}


def _find_constants(sets: list[EdgeSet]) -> dict[str, Any]:
    """The properties with one value on every edge, which are quicker to add than to copy.

    Such a value goes into the text of a query, so it must be a plain word or number.
    """
    return {
        name: value
        for name, value in (sets[0].shared.items() if sets else ())
        if all(edges.shared[name] == value for edges in sets) and _PLAIN.fullmatch(str(value))
    }


def _wrap_piece(key: str, data: bytes) -> pa.Table:
    """One row that shares the bytes. By way of Polars they would be copied twice."""

    def wrap(value: bytes, kind: pa.DataType) -> pa.Array:
        offsets = np.array([0, len(value)], np.int32)
        return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(offsets), pa.py_buffer(value)])

    return pa.table({"id": wrap(key.encode(), pa.string()), "data": wrap(data, pa.binary())})


def _to_arrow(parts: Iterable[pl.DataFrame]) -> pa.Table:
    batches = (batch for rows in parts for batch in rows.iter_slices(_ROWS_A_BATCH))
    tables = [batch.to_arrow(compat_level=pl.CompatLevel.oldest()) for batch in batches]
    return pa.concat_tables(tables) if tables else pa.table({})
