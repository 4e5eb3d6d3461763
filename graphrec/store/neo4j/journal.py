"""A large change, stored whole before its first row is written, so that anyone can finish it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from zlib import crc32

import polars as pl

from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change, Delta, frame
from graphrec.store.schema import Nodes, Table
from graphrec.store.state import State

JOURNAL = Nodes("GraphRecJournal", {"id": "STRING", "data": "BLOB"})
_CHECKSUMS = "checksums"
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

    deltas: dict[Table, Delta] = field(default_factory=dict)
    state: State | None = None  # once it is applied
    lost: list[str] = field(default_factory=list)  # parts, such as "Artist/added"
    # Without checksums, which format 1 lacks, a whole table could be missing unnoticed.
    verified: bool = False


def journal_pieces(change: Change) -> Iterator[dict[str, bytes]]:
    """The nodes to store, a part at a time."""
    checksums = {}
    for name, data in _parts(change):
        checksums[name] = crc32(data)
        yield blobs.pieces(name, data)
    yield blobs.pieces(_CHECKSUMS, json.dumps(checksums).encode())


def _parts(change: Change) -> Iterator[tuple[str, bytes]]:
    yield "marker", json.dumps(change.state.marker()).encode()
    for table, delta in change.deltas.items():
        for kind, rows in delta._asdict().items():
            buffer = BytesIO()
            rows.write_parquet(buffer)
            yield f"{table.name}/{kind}", buffer.getvalue()


def read_journal(session: Session) -> Journal:
    """The stored journal. A part that is missing or damaged reads as empty, and is named."""
    ids = [key for key in blobs.stored_ids(session, JOURNAL) if isinstance(key, str)]
    names = set(map(blobs.name_of, ids))
    journal = Journal()
    checksums: dict[str, int] = {}

    def read(name: str) -> bytes:
        data = blobs.read(session, JOURNAL, [key for key in ids if blobs.name_of(key) == name])[
            name
        ]
        if name in checksums and checksums[name] != crc32(data):
            raise ValueError(name)
        return data

    with suppress(*_UNREADABLE):
        checksums = dict(json.loads(read(_CHECKSUMS)))
        journal.verified = True
    try:
        marker = json.loads(read("marker"))
        journal.state = State.from_marker(marker["format"], marker["state"])
    except _UNREADABLE:
        journal.lost.append("marker")
    for table in schema.TABLES.values():
        parts = [f"{table.name}/{kind}" for kind in Delta._fields]
        if names.isdisjoint(parts) and checksums.keys().isdisjoint(parts):
            continue
        found = []
        for part in parts:
            try:
                # By name, since an earlier format may have had fewer columns.
                rows = pl.concat([frame(table), pl.read_parquet(read(part))], how="diagonal")
            except _UNREADABLE:
                rows = frame(table)
                journal.lost.append(part)
            found.append(frame(table, rows))
        journal.deltas[table] = Delta(*found)
    return journal
