"""Bytes of any length as numbered nodes, each small enough for one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import groupby
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from graphrec.errors import GraphrecError
from graphrec.store.base import Session
from graphrec.store.packing import pack, unpack
from graphrec.store.queries import read_query
from graphrec.store.schema import ARRAYS, NodeTable
from graphrec.store.state import BuildInfo

PIECE = 4 << 20  # bytes
_PIECES_A_SEGMENT = 10_000
_ALIGNMENT = 64
_LONGEST_HEADER = 10_240  # of a .npy file that NumPy will read


def split(name: str, data: bytes, segment: int = 0) -> dict[str, bytes]:
    """Split the blob `name`, or a later segment of it, into pieces by the id of each one's node."""
    starts = enumerate(range(0, len(data), PIECE), segment * _PIECES_A_SEGMENT)
    return {f"{name}#{number:06}": data[start : start + PIECE] for number, start in starts}


def split_array(name: str, array: NDArray) -> dict[str, bytes]:
    """The pieces of an array's .npy file. A packed one's id ends in x and the numbers' width."""
    file, pieces = BytesIO(), {}
    np.save(file, array, allow_pickle=False)
    # Text stays as it is, so that a search of the graph's bytes for a name tells the truth.
    is_numbers = array.dtype.kind in "iuf" and array.itemsize > 1
    for key, piece in split(name, file.getvalue()).items():
        packed = pack(piece, array.itemsize) if is_numbers else None
        pieces[f"{key}x{array.itemsize}" if packed else key] = packed or piece
    return pieces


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
    return {
        name: b"".join(read_piece(session, table, key) for key in pieces)
        for name, pieces in groupby(sorted(ids), name_of)
    }


def read_segments(session: Session, table: NodeTable, ids: Iterable[str]) -> dict[str, list[bytes]]:
    """Like `read`, for blobs that were added to a segment at a time."""
    return {
        name: [read(session, table, own)[name] for _, own in groupby(pieces, _segment_of)]
        for name, pieces in groupby(sorted(ids), name_of)
    }


def _segment_of(piece: str) -> int:
    return int(piece.rpartition("#")[2]) // _PIECES_A_SEGMENT


def read_arrays(session: Session, built: BuildInfo) -> dict[str, Any]:
    """The arrays of a stored build, by name."""
    # NumPy asks for huge pages for one large block, and those fill far quicker than small ones.
    block, end, arrays = np.empty(len(built.arrays) * (PIECE + _ALIGNMENT), np.uint8), 0, {}
    for name, pieces in groupby(sorted(built.arrays), name_of):
        start = end = end + -end % _ALIGNMENT
        for key in pieces:
            piece = read_piece(session, ARRAYS, key)
            with detect_damage(session, ARRAYS):
                end += _place_piece(key, piece, block[end : end + PIECE])
        with detect_damage(session, ARRAYS):
            arrays[name.partition("/")[2]] = _view_array(block[start:end])
    return arrays


def read_piece(session: Session, table: NodeTable, key: str) -> bytes:
    """One piece a query, so that each reuses the memory of the last."""
    rows = session.rows(read_query("read/blob", **table.blanks), id=key)
    with detect_damage(session, table):
        return bytes(rows[0][0])


def _place_piece(key: str, piece: bytes, out: NDArray) -> int:
    if width := key.rpartition("#")[2].partition("x")[2]:
        return unpack(piece, int(width), out)
    out[: len(piece)] = np.frombuffer(piece, np.uint8)
    return len(piece)


def _view_array(data: NDArray) -> NDArray:
    """The array of a .npy file. `np.load` would copy it, and a first list would wait."""
    header = BytesIO(data[:_LONGEST_HEADER].tobytes())
    if npy.read_magic(header) != (1, 0):
        return np.load(BytesIO(data.tobytes()), allow_pickle=False)
    shape, is_fortran, dtype = npy.read_array_header_1_0(header)
    # Through a memoryview, since SciPy copies an array that is a small part of another.
    values = np.frombuffer(data.data, dtype, offset=header.tell())
    return values.reshape(shape, order="F" if is_fortran else "C")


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
