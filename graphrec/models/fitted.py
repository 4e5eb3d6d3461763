"""The result of a fit, which is edges and plain arrays, and helpers for reading them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.data.vocabulary import Vocabulary

Arrays = Mapping[str, NDArray]

# The names of the edges that `similar` and, by default, the traversals follow.
USER_EDGES, ITEM_EDGES = "user", "item"


@dataclass
class Fitted:
    """What `Model.fit` returns, each part by name. Edges are stored as SIMILAR edges."""

    user_edges: dict[str, csr_array] = field(default_factory=dict)  # users × users
    item_edges: dict[str, csr_array] = field(default_factory=dict)  # known item × candidate
    arrays: dict[str, NDArray] = field(default_factory=dict)
    # What `MemoryView.load_arrays` has made of the arrays.
    loaded: dict[Callable, Any] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"loaded": {}}


class Entries(NamedTuple):
    """Rows of a sparse matrix in COO form. `source` indexes the rows that were asked for."""

    source: NDArray
    columns: NDArray
    values: NDArray


def take_row(matrix: csr_array, row: int) -> tuple[NDArray, NDArray]:
    """The columns and the values of one row."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]


def take_rows(matrix: csr_array, rows: NDArray) -> Entries:
    """`matrix[rows].tocoo()` without SciPy's checks, which cost more than a few rows do."""
    sizes, at = locate_rows(matrix.indptr, rows)
    return Entries(np.arange(len(rows)).repeat(sizes), matrix.indices[at], matrix.data[at])


def locate_rows(starts: NDArray, rows: NDArray) -> tuple[NDArray, NDArray]:
    """The lengths of these rows of a CSR matrix, and the indices of their entries."""
    ends = starts[1:].take(rows)
    sizes = ends - starts.take(rows)
    at = (ends - sizes.cumsum()).repeat(sizes)
    at += np.arange(len(at))
    return sizes, at


def take_ids(vocabulary: Vocabulary, rows: NDArray) -> list[str]:
    """The ids at these rows."""
    return list(map(vocabulary.ids.__getitem__, rows.tolist()))


def key_by_id(vocabulary: Vocabulary, rows: NDArray, values: NDArray) -> dict[str, Any]:
    """Each value under the id of its row."""
    return dict(zip(take_ids(vocabulary, rows), values.tolist(), strict=True))


def pack_matrix(name: str, matrix: csr_array) -> dict[str, NDArray]:
    """A sparse matrix as named arrays, in single precision and without its width."""
    matrix = matrix.sorted_indices()
    return {
        f"{name}.starts": matrix.indptr.astype(np.int64),
        f"{name}.columns": matrix.indices.astype(np.int32, copy=False),
        f"{name}.values": matrix.data.astype(np.float32),
    }


def unpack_matrix(name: str, arrays: Arrays) -> csr_array:
    """What `pack_matrix` was given, as wide as its last entry needs."""
    starts, columns = arrays[f"{name}.starts"].astype(np.int32), arrays[f"{name}.columns"]
    shape = len(starts) - 1, columns.max(initial=0) + 1
    return csr_array((arrays[f"{name}.values"], columns, starts), shape=shape)
