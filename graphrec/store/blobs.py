"""Bytes of any length as numbered nodes, each small enough for one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import groupby
from typing import Any

import numpy as np

from graphrec.errors import GraphrecError
from graphrec.store.base import Session
from graphrec.store.queries import read_query
from graphrec.store.schema import ARRAYS, NodeTable
from graphrec.store.state import BuildInfo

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


def read(session: Session, table: NodeTable, ids: Iterable[str]) -> dict[str, bytes]:
    """Read the pieces with these ids, and join them into blobs by name."""
    text, ids = read_query("read/blobs", **table.blanks), sorted(ids)
    pieces: dict[str, bytes] = {}
    for start in range(0, len(ids), _PIECES_A_QUERY):
        rows = session.rows(text, ids=ids[start : start + _PIECES_A_QUERY])
        pieces |= {row[0]: row[1] for row in rows}
    with detect_damage(session, table):
        return {name: b"".join(map(pieces.pop, keys)) for name, keys in groupby(ids, name_of)}


def read_arrays(session: Session, built: BuildInfo) -> dict[str, Any]:
    """The arrays of a stored build, by name."""
    stored = read(session, ARRAYS, built.arrays).items()
    with detect_damage(session, ARRAYS):
        return {
            name.partition("/")[2]: np.load(BytesIO(data), allow_pickle=False)
            for name, data in stored
        }


@contextmanager
def detect_damage(session: Session, table: NodeTable) -> Iterator[None]:
    """Raise `DamagedGraphError` if the block fails to decode blobs of this table."""
    try:
        yield
    except (GraphrecError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # damaged bytes raise all kinds, even Polars' panics
        problem = f"A {table.name} node is missing or cannot be read."
        raise session.damage_error("The graph", problem) from error
