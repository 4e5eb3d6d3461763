"""Rows as statements that Neo4j can take: each value within its limits, each batch in its heap."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import polars as pl

from graphrec.errors import InputError
from graphrec.store import blobs, schema
from graphrec.store.change import Delta
from graphrec.store.neo4j.lock import Statement
from graphrec.store.queries import read_query
from graphrec.store.schema import EdgeTable, GraphTable, NodeTable

ROWS_A_TRANSACTION = 20_000
# In bytes of UTF-8. The first is the most that Neo4j's indexes take.
LONGEST_KEY = 8164
LONGEST_TEXT = blobs.PIECE
_BYTES_A_ROW = 500  # so much text takes about as much heap as one more row does

Deltas = Mapping[GraphTable, Delta]


@dataclass(frozen=True)
class RowBatch:
    """Rows of one table, and whether to CREATE, MERGE or DELETE them."""

    table: GraphTable
    verb: str
    rows: pl.DataFrame

    def statement(self) -> Statement:
        """The query, with the rows' columns as its parameters."""
        table, columns = self.table, self.rows.to_dict(as_series=False)
        kind, variable = ("nodes", "n") if isinstance(table, NodeTable) else ("edges", "r")
        if self.verb == "DELETE":
            return read_query(f"neo4j/drop_{kind}", **table.blanks), columns
        names = list(table.columns)[len(table.keys) :]
        assignments = ", ".join(f"{variable}.{name} = ${name}[row]" for name in names)
        blanks = {"VERB": self.verb, "assignments": assignments and f"SET {assignments}"}
        return read_query(f"neo4j/put_{kind}", **blanks, **table.blanks), columns

    def halve(self) -> tuple[Self, Self]:
        """The first rows and the rest."""
        middle = self.rows.height // 2
        return replace(self, rows=self.rows[:middle]), replace(self, rows=self.rows[middle:])


def split_into_batches(deltas: Deltas, *, resuming: bool) -> Iterator[RowBatch]:
    """Batches in the order to run them. With `resuming`, some may have been run before."""
    tables = [table for table in schema.TABLES.values() if table in deltas]
    # Edges go before their nodes do, or one node could take too many along.
    plan: list[tuple[GraphTable, str, pl.DataFrame]] = [
        (table, "DELETE", deltas[table].dropped.select(table.keys))
        for table in tables
        if isinstance(table, EdgeTable)
    ]
    for table in tables:
        added, updated, dropped = deltas[table]
        if isinstance(table, NodeTable):
            plan.append((table, "DELETE", dropped.select(table.keys)))
        plan += [(table, "MERGE", updated), (table, "MERGE" if resuming else "CREATE", added)]
    for table, verb, rows in plan:
        # In order of their keys, a batch touches few pages and few locks.
        for part in split_by_weight(rows.sort(table.keys[0])):
            yield RowBatch(table, verb, part)


def split_by_weight(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Runs of rows that each fit one transaction."""
    numbers, start = (_weigh(rows).cum_sum() - 1) // ROWS_A_TRANSACTION, 0
    for length in numbers.rle().struct.field("len"):
        yield rows.slice(start, length)
        start += length


def fit_one_transaction(deltas: Deltas) -> bool:
    """Whether the change is small enough to need no journal."""
    if sum(delta.size for delta in deltas.values()) > ROWS_A_TRANSACTION:
        return False
    weights = (_weigh(rows) for delta in deltas.values() for rows in delta)
    return sum(int(each.sum()) for each in weights) <= ROWS_A_TRANSACTION


def _weigh(rows: pl.DataFrame) -> pl.Series:
    """About how many plain rows' worth of heap each row takes."""
    sizes = (pl.col(pl.String).str.len_bytes(), pl.col(pl.Binary).bin.size())
    return rows.select(pl.sum_horizontal(*sizes).cast(pl.Int64) // _BYTES_A_ROW + 1).to_series()


def _get_limits(table: GraphTable) -> dict[str, int]:
    texts = (name for name, kind in table.columns.items() if kind == "STRING")
    return {name: LONGEST_KEY if name in table.keys else LONGEST_TEXT for name in texts}


def is_oversized(table: GraphTable) -> pl.Expr:
    """True for the rows that hold a text past its limit."""
    past = (pl.col(name).str.len_bytes() > most for name, most in _get_limits(table).items())
    return pl.any_horizontal(past).fill_null(False)


def name_row(table: GraphTable, row: Mapping[str, object]) -> str:
    """A row's label and keys, short enough for a message."""
    keys = (str(row[key]) for key in table.keys)
    return f"{table.name} " + " → ".join(repr(k[:60] + "…" * (len(k) > 60)) for k in keys)


def check_sizes(deltas: Deltas) -> None:
    """Refuse a change that Neo4j would refuse halfway. Edges hold no text but their nodes' keys."""
    for table in (nodes for nodes in schema.NODES if nodes in deltas):
        oversized = pl.concat(rows.filter(is_oversized(table)) for rows in deltas[table][:2])
        for row, (name, most) in product(oversized.head(1).to_dicts(), _get_limits(table).items()):
            if (size := len((row[name] or "").encode())) > most:
                raise InputError(
                    f"The {name} of {name_row(table, row)} is too long: it has {size:,} bytes, "
                    f"and the limit on Neo4j is {most:,}. Shorten or remove the name or id that "
                    "it comes from. Nothing was stored."
                )
