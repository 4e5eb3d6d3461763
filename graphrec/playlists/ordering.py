"""Putting songs in an order in which neighbours fit together."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from graphrec.store import catalogue
from graphrec.store.base import Session

_SAME_ARTIST = -10.0  # worse than any other neighbour


def order_songs(session: Session, artists: Sequence[str]) -> list[int]:
    """The indices of songs by these artists, in playing order. The first stays first."""
    ids = sorted(set(artists))
    alike = np.zeros((len(ids), len(ids)))
    for query in ("audience_of", "tags_of"):
        counts = catalogue.read_by_artist(session, query, ids)
        alike += _cosines([counts.get(key, {}) for key in ids])
    np.fill_diagonal(alike, _SAME_ARTIST)
    rows = np.searchsorted(ids, artists)
    alike = alike.round(9)[np.ix_(rows, rows)]  # sums differ in their last digits between stores
    # Second songs get a round of their own, or two close artists would simply take turns.
    seconds = [at for at, artist in enumerate(artists) if artist in artists[:at]]
    seconds = seconds if len(seconds) > 1 else []
    order = [0]
    for part in ([at for at in range(1, len(artists)) if at not in seconds], seconds):
        stops = [order.pop(), *part]
        order += [stops[at] for at in find_path(alike[np.ix_(stops, stops)])]
    return order


def find_path(alike: NDArray) -> list[int]:
    """A path from row 0 through all rows, with a high sum of `alike`: greedy, and then 2-opt."""
    path, left = [0], list(range(1, len(alike)))
    while left:
        path.append(left.pop(int(alike[path[-1], left].argmax())))
    # A dummy last row, with a likeness of 0 to all, lets 2-opt change where the path ends.
    order, alike = np.array([*path, len(alike)]), np.pad(alike, (0, 1))
    improved = True
    while improved:
        improved = False
        for start in range(1, len(path) - 1):
            before, first = order[start - 1 : start + 1]
            last, after = order[start:-1], order[start + 1 :]
            gains = alike[before, last] + alike[first, after] - alike[last, after]
            if gains.max() > alike[before, first] + 1e-9:
                end = start + int(gains.argmax()) + 1
                order[start:end] = order[start:end][::-1]
                improved = True
    return order[:-1].tolist()


def _cosines(rows: Sequence[Mapping[str, int]]) -> NDArray:
    """Between the roots of the rows' counts."""
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(key, len(numbers)) for row in rows for key in row]
    values = np.sqrt([count for row in rows for count in row.values()])
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csr_array((values, columns, starts), (len(rows), len(numbers) + 1))
    products = (matrix @ matrix.T).toarray()
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return products / np.outer(lengths, lengths)
