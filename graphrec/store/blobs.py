"""Bytes of any length as numbered nodes, each small enough for one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from graphrec.store.base import Session
from graphrec.store.queries import read_query
from graphrec.store.schema import NodeTable

PIECE = 4 << 20  # bytes
_PIECES_A_QUERY = 8  # Ladybug holds a whole result in its buffer pool


def split(name: str, data: bytes) -> dict[str, bytes]:
    """Split the blob `name` into pieces, by the id of each one's node."""
    starts = enumerate(range(0, len(data), PIECE))
    return {f"{name}#{number:06}": data[start : start + PIECE] for number, start in starts}


def name_of(piece: str) -> str:
    """The name of the blob that a piece belongs to."""
    return piece.rpartition("#")[0]


def filter_pieces(ids: Iterable[str], name: str) -> list[str]:
    """Those of `ids` that are pieces of the blob `name`."""
    return [key for key in ids if name_of(key) == name]


def stored_ids(session: Session, table: NodeTable) -> list[str]:
    """The ids of all pieces in a table."""
    return [key for (key,) in session.rows(read_query("read/blob_ids", Label=table.name))]


def read(session: Session, table: NodeTable, ids: Sequence[str]) -> dict[str, bytes]:
    """Read the pieces with these ids, and join them into blobs by name."""
    found: dict[str, list[bytes]] = defaultdict(list)
    text, ids = read_query("read/blobs", **table.blanks), sorted(ids)
    for start in range(0, len(ids), _PIECES_A_QUERY):
        wanted = ids[start : start + _PIECES_A_QUERY]
        data = {row[0]: row[1] for row in session.rows(text, ids=wanted)}
        for key in wanted:
            found[name_of(key)].append(data[key])
    return {name: b"".join(parts) for name, parts in found.items()}
