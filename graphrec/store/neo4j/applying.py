"""Writing a large change a batch at a time, around the rows that Neo4j refuses."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from neo4j.exceptions import Neo4jError

from graphrec.runtime.progress import task
from graphrec.store.neo4j.batches import Deltas, RowBatch, split_into_batches
from graphrec.store.neo4j.failures import is_bad_value, is_too_heavy
from graphrec.store.neo4j.lock import Transactions
from graphrec.store.schema import GraphTable

_LONGEST_REASON = 160


@dataclass(frozen=True)
class Refusal:
    """Rows that were not stored, and why."""

    table: GraphTable
    rows: pl.DataFrame
    reason: str


def apply_deltas(transactions: Transactions, deltas: Deltas, *, resuming: bool) -> list[Refusal]:
    """Write the rows, and return those that Neo4j refused.

    With `resuming`, some may have been written before. Without, it stops at the first refusal.
    """
    refusals: list[Refusal] = []
    with task("Writing the graph", sum(delta.size for delta in deltas.values())) as advance:
        for batch in split_into_batches(deltas, resuming=resuming):
            for refusal in _write_or_halve(transactions, batch):
                if not resuming:
                    return [refusal]
                refusals.append(refusal)
            advance(batch.rows.height)
    return refusals


def _write_or_halve(transactions: Transactions, batch: RowBatch) -> Iterator[Refusal]:
    """Halving gets a batch into a small heap, and finds the rows that Neo4j refuses."""
    try:
        transactions.write([batch.statement()])
    except Neo4jError as error:
        if batch.rows.height > 1 and (is_bad_value(error) or is_too_heavy(error)):
            for half in batch.halve():
                yield from _write_or_halve(transactions, half)
        elif is_bad_value(error) and batch.verb != "DELETE":
            yield Refusal(batch.table, batch.rows, (error.message or "")[:_LONGEST_REASON])
        else:
            raise
