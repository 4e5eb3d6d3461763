"""A large change, stored whole before its first row is written, so that anyone can finish it.

Each part is stored twice. If both copies are lost, the graph is refused: nothing else tells which
counts were raised already, so running the command again could raise them twice.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar
from zlib import crc32

import polars as pl

from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change, Delta, frame, to_parquet
from graphrec.store.neo4j.failures import DamagedDatabaseError
from graphrec.store.schema import GraphTable, NodeTable
from graphrec.store.state import State

T = TypeVar("T")

JOURNAL = NodeTable("GraphRecJournal", {"id": "STRING", "data": "BLOB"})
_PREFIXES = ("", "copy/")


class Journal(NamedTuple):
    """A change as it was read back."""

    deltas: dict[GraphTable, Delta]
    state: State  # once it is applied
    verified: bool  # format 1 has no checksums, so a whole table could be missing unnoticed


def encode_journal(change: Change) -> dict[str, bytes]:
    """The nodes to store, by id."""
    parts = {"marker": json.dumps(change.state.marker()).encode()}
    names = {table: name for name, table in schema.TABLES.items()}
    for table, delta in change.deltas.items():
        for kind, rows in delta._asdict().items():
            parts[f"{names[table]}/{kind}"] = to_parquet(rows)
    parts["checksums"] = json.dumps({name: crc32(data) for name, data in parts.items()}).encode()
    pieces = {key: piece for part in parts.items() for key, piece in blobs.split(*part).items()}
    return {prefix + key: piece for prefix in _PREFIXES for key, piece in pieces.items()}


def read_journal(session: Session) -> Journal:
    """The journal of the unfinished write. Raises `DamagedDatabaseError` unless it is whole."""
    ids = [key for key in blobs.stored_ids(session, JOURNAL) if isinstance(key, str)]
    checksums: dict[str, int] = {}

    def read_part(part: str, parse: Callable[[bytes], T]) -> T:
        for name in (prefix + part for prefix in _PREFIXES):
            with suppress(DamagedDatabaseError):
                found = blobs.read(session, JOURNAL, blobs.filter_pieces(ids, name))
                with blobs.detect_damage(session, JOURNAL):
                    if checksums.get(part) in (None, crc32(found[name])):
                        return parse(found[name])
        raise DamagedDatabaseError(
            "The graph",
            f"The journal of an unfinished `{session.unfinished}` has lost its part {part!r}, so "
            "that write can be neither completed nor undone.",
        )

    if read_part("marker", lambda data: json.loads(data)["format"]) != 1:
        checksums |= read_part("checksums", lambda data: dict(json.loads(data)))
    names = {*map(blobs.name_of, ids), *checksums}
    deltas = {}
    for name, table in schema.TABLES.items():
        parts = [f"{name}/{kind}" for kind in Delta._fields]
        if names.intersection(parts):
            deltas[table] = Delta(*(read_part(part, partial(_parse_rows, table)) for part in parts))
    return Journal(deltas, read_part("marker", _parse_marker), bool(checksums))


def _parse_marker(data: bytes) -> State:
    marker = json.loads(data)
    return State.from_marker(marker["format"], marker["state"])


def _parse_rows(table: GraphTable, data: bytes) -> pl.DataFrame:
    # By name, since an earlier format may have had fewer columns.
    return frame(table, pl.concat([frame(table), pl.read_parquet(data)], how="diagonal"))
