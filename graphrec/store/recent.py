"""The plays since some moment, read from the ledger's single listens without Polars."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.data.vocabulary import Level
from graphrec.store import blobs
from graphrec.store.base import Session
from graphrec.store.pages import read_page
from graphrec.store.schema import LEDGER, page_of

if TYPE_CHECKING:
    import pyarrow as pa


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
    pages = {page_of(user)} if user else set(map(blobs.name_of, blobs.stored_ids(session, LEDGER)))
    for page in sorted(page for page in pages if page.startswith("listens/")):
        rows = read_page(session, page, ["user", level, "time", "plays"], coded=["user", level])
        if rows is not None:
            yield from _split_by_user(rows, user)


def _split_by_user(rows: "pa.Table", user: str | None) -> list[tuple[str, TimedPlays]]:
    if any(column.null_count for column in rows.columns):  # `drop_null` is slow to import
        rows = rows.drop_null()
    if not rows.num_rows:
        return []
    users, items, times, plays = (column.chunk(0) for column in rows.combine_chunks().columns)
    # `to_numpy` would import pandas, which takes longer than a list does.
    owners, times, codes, plays = map(np.from_dlpack, (users.indices, times, items.indices, plays))
    ids = items.dictionary.to_pylist()
    return [
        (owner, TimedPlays(times[theirs], codes[theirs], plays[theirs], ids))
        for code, owner in enumerate(users.dictionary.to_pylist())
        if user in (None, owner) and len(theirs := np.flatnonzero(owners == code))
    ]
