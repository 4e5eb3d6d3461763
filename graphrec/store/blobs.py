"""Bytes of any length as numbered nodes, each small enough for one transaction."""

from collections import defaultdict
from collections.abc import Sequence

from graphrec.store.base import Session
from graphrec.store.queries import query
from graphrec.store.schema import Nodes

PIECE = 4 << 20


def pieces(name: str, data: bytes) -> dict[str, bytes]:
    starts = enumerate(range(0, len(data), PIECE))
    return {f"{name}#{number:06}": data[start : start + PIECE] for number, start in starts}


def name_of(piece: str) -> str:
    return piece.rpartition("#")[0]


def stored_ids(session: Session, table: Nodes) -> list[str]:
    return [key for (key,) in session.rows(query("read/blob_ids", Label=table.name))]


def read(session: Session, table: Nodes, ids: Sequence[str]) -> dict[str, bytes]:
    """The whole of each name that these pieces make up."""
    found: dict[str, list[bytes]] = defaultdict(list)
    # Ladybug holds a result in its buffer pool, so ask for a few at a time.
    ids = sorted(ids)
    for start in range(0, len(ids), 8):
        rows = session.rows(query("read/blobs", Label=table.name), ids=ids[start : start + 8])
        data = {key: value for key, value in rows}  # noqa: C416
        for key in ids[start : start + 8]:
            found[name_of(key)].append(data[key])
    return {name: b"".join(parts) for name, parts in found.items()}
