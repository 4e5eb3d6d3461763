"""The plays since some moment, read from the ledger's single listens without Polars."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.data.vocabulary import Level
from graphrec.store import blobs
from graphrec.store.base import Session
from graphrec.store.schema import LEDGER, page_of


class TimedPlays(NamedTuple):
    """One user's listens that have a time."""

    times: NDArray  # Unix seconds
    items: NDArray  # rows of `ids`
    plays: NDArray
    ids: list[str]

    def count_since(self, moment: int) -> dict[str, int]:
        """The plays of each item from that moment on."""
        recent = self.times >= moment
        sums = np.bincount(self.items[recent], self.plays[recent])
        return {self.ids[row]: int(sums[row]) for row in np.flatnonzero(sums).tolist()}


def read_timed_plays(
    session: Session, level: Level, user: str | None
) -> Iterator[tuple[str, TimedPlays]]:
    """Those of one user, or else of everyone. Whoever has none is left out."""
    pieces = blobs.stored_ids(session, LEDGER)
    for page in sorted(set(map(blobs.name_of, pieces))):
        if page.startswith("listens/") and (user is None or page == page_of(user)):
            data = blobs.read(session, LEDGER, blobs.filter_pieces(pieces, page))[page]
            with blobs.detect_damage(session, LEDGER):
                found = _read_page(data, level, user)
            yield from found


def _read_page(data: bytes, level: Level, user: str | None) -> list[tuple[str, TimedPlays]]:
    import pyarrow as pa  # the door to Arrow
    import pyarrow.parquet as pq

    page = pq.ParquetFile(pa.BufferReader(data), read_dictionary=["user", level])
    rows = page.read(["user", level, "time", "plays"]).drop_null().combine_chunks()
    if not rows.num_rows:
        return []
    users, items, times, plays = (column.chunk(0) for column in rows.columns)
    # `to_numpy` would import pandas, which takes longer than a list does.
    owners, times, codes, plays = map(np.from_dlpack, (users.indices, times, items.indices, plays))
    ids = items.dictionary.to_pylist()
    return [
        (owner, TimedPlays(times[theirs], codes[theirs], plays[theirs], ids))
        for code, owner in enumerate(users.dictionary.to_pylist())
        if user in (None, owner) and len(theirs := np.flatnonzero(owners == code))
    ]
