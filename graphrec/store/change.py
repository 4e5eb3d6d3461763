"""One write, as rows to add, update and drop. Both stores take it whole or not at all."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from graphrec.data.vocabulary import Level
from graphrec.store.schema import Nodes, Table
from graphrec.store.state import State

_DTYPES: dict[str, pl.DataType] = {
    "STRING": pl.String(),
    "INT64": pl.Int64(),
    "DOUBLE": pl.Float64(),
    "BOOLEAN": pl.Boolean(),
    "BLOB": pl.Binary(),
    "DOUBLE[]": pl.List(pl.Float64),
    "INT64[]": pl.List(pl.Int64),
}


def dtypes(table: Table) -> dict[str, pl.DataType]:
    return {column: _DTYPES[kind] for column, kind in table.columns.items()}


def frame(table: Table, rows: Any = ()) -> pl.DataFrame:
    """Rows, or a frame with the table's columns in order, under the table's names and types."""
    schema = dtypes(table)
    if not isinstance(rows, pl.DataFrame):
        return pl.DataFrame(rows, schema=schema, orient="row", strict=False)
    return rows.select(
        pl.nth(place).cast(dtype).alias(name) for place, (name, dtype) in enumerate(schema.items())
    )


class Delta(NamedTuple):
    added: pl.DataFrame
    updated: pl.DataFrame
    dropped: pl.DataFrame

    @property
    def size(self) -> int:
        return sum(rows.height for rows in self)

    def applied_to(self, table: Table, old: pl.DataFrame) -> pl.DataFrame:
        gone = pl.concat([self.updated, self.dropped]).select(table.keys)
        return pl.concat([old.join(gone, on=table.keys, how="anti"), self.updated, self.added])


def delta(table: Table, old: pl.DataFrame, new: pl.DataFrame) -> Delta:
    """Both frames have the table's columns in order. Ids may still be categorical."""
    if old.is_empty():
        return Delta(frame(table, new), frame(table), frame(table))
    if new is old:
        return Delta(frame(table), frame(table), frame(table))
    old = old.rename(dict(zip(old.columns, new.columns, strict=True))).cast(new.schema)
    keys = new.columns[: len(table.keys)]
    both = new.join(old, on=keys, suffix="_old")
    differs = (pl.col(name).ne_missing(pl.col(f"{name}_old")) for name in new.columns[len(keys) :])
    return Delta(
        frame(table, new.join(old, on=keys, how="anti")),
        frame(table, both.filter(pl.any_horizontal(pl.lit(False), *differs))),
        frame(table, old.join(new, on=keys, how="anti")),
    )


@dataclass(frozen=True)
class EdgeSet:
    """One part of one model. Each source's edges are together, the most similar first."""

    nodes: Nodes
    model: str
    level: Level
    build: int
    rows: pl.DataFrame  # source, target, score, rank


@dataclass
class Change:
    """Edges and arrays of builds that `state` no longer names go with it."""

    job: str  # the command, for messages
    state: State
    deltas: dict[Table, Delta] = field(default_factory=dict)
    similar: list[EdgeSet] = field(default_factory=list)
    arrays: dict[str, bytes] = field(default_factory=dict)
    erases: bool = False  # what it drops is private, and must not stay in the file's bytes

    def put(self, table: Table, rows: Delta) -> Delta:
        if rows.size:
            self.deltas[table] = rows
        return rows
