"""A large change, stored whole before its first row is written, so that anyone can finish it.

Each part is stored twice. Running the command again cannot make up for a lost one: with `--counts
add`, nothing else tells which counts were raised already.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from zlib import crc32

import polars as pl

from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change, Delta, frame, to_parquet
from graphrec.store.schema import GraphTable, NodeTable
from graphrec.store.state import State

T = TypeVar("T")

JOURNAL = NodeTable("GraphRecJournal", {"id": "STRING", "data": "BLOB"})
_CHECKSUMS = "checksums"
_PREFIXES = ("", "copy/")
_UNREADABLE = (
    KeyError,
    TypeError,
    ValueError,
    OSError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


@dataclass
class Journal:
    """As much of a change as could be read back."""

    deltas: dict[GraphTable, Delta] = field(default_factory=dict)
    state: State | None = None  # once it is applied
    lost: list[str] = field(default_factory=list)  # parts, such as "Artist/added"
    # Without checksums, which format 1 lacks, a whole table could be missing unnoticed.
    verified: bool = False


def encode_journal(change: Change) -> Iterator[dict[str, bytes]]:
    """The nodes to store, a part at a time."""
    for name, data in _encode_parts(change):
        for prefix in _PREFIXES:
            yield blobs.split(prefix + name, data)


def _encode_parts(change: Change) -> Iterator[tuple[str, bytes]]:
    data = json.dumps(change.state.marker()).encode()
    checksums = {"marker": crc32(data)}
    yield "marker", data
    for table, delta in change.deltas.items():
        for kind, rows in delta._asdict().items():
            name, data = f"{table.name}/{kind}", to_parquet(rows)
            checksums[name] = crc32(data)
            yield name, data
    yield _CHECKSUMS, json.dumps(checksums).encode()


def read_journal(session: Session) -> Journal:
    """The stored journal. A part with no sound copy reads as empty, and is named in `lost`."""
    ids = [key for key in blobs.stored_ids(session, JOURNAL) if isinstance(key, str)]
    checksums = _read_part(session, ids, _CHECKSUMS, None, lambda data: dict(json.loads(data)))
    journal = Journal(verified=checksums is not None)
    checksums = checksums or {}
    journal.state = _read_part(session, ids, "marker", checksums.get("marker"), _parse_marker)
    if journal.state is None:
        journal.lost.append("marker")
    names = {blobs.name_of(key).removeprefix(_PREFIXES[1]) for key in ids} | checksums.keys()
    for table in schema.TABLES.values():
        parts = [f"{table.name}/{kind}" for kind in Delta._fields]
        if names.isdisjoint(parts):
            continue
        parse = partial(_parse_rows, table)
        found = {part: _read_part(session, ids, part, checksums.get(part), parse) for part in parts}
        journal.lost += (part for part, rows in found.items() if rows is None)
        journal.deltas[table] = Delta(*(frame(table) if r is None else r for r in found.values()))
    return journal


def _read_part(
    session: Session, ids: list[str], part: str, crc: int | None, parse: Callable[[bytes], T]
) -> T | None:
    for name in (prefix + part for prefix in _PREFIXES):
        with suppress(*_UNREADABLE):
            data = blobs.read(session, JOURNAL, blobs.filter_pieces(ids, name))[name]
            if crc in (None, crc32(data)):
                return parse(data)
    return None


def _parse_marker(data: bytes) -> State:
    marker = json.loads(data)
    return State.from_marker(marker["format"], marker["state"])


def _parse_rows(table: GraphTable, data: bytes) -> pl.DataFrame:
    # By name, since an earlier format may have had fewer columns.
    return frame(table, pl.concat([frame(table), pl.read_parquet(data)], how="diagonal"))
