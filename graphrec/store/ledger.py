"""The tables that no traversal needs, kept in the graph as Parquet.

Listens are spread over pages by user, so that one person's export rewrites one page. A page
that only gains listens gets them as a further segment, which is a Parquet file of its own.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from graphrec.data.format_1 import upgrade_table
from graphrec.data.tables import PROVENANCE, Count, Id, table
from graphrec.ingest.merging.frames import distinct, look_up
from graphrec.store import blobs
from graphrec.store.base import Session
from graphrec.store.change import Delta, compute_delta, frame, to_parquet
from graphrec.store.schema import FORMAT, LEDGER, page_of

# Each of these tables is one page.
WHOLE_TABLES = ("taggings", "aliases", *PROVENANCE)
_SEGMENTS_A_PAGE = 8
# Other columns of listens are left out where they are all null.
_ALWAYS_STORED = ("user", "artist", "song", "plays", "time", "has_seconds")


class Segment(NamedTuple):
    """Rows to store in a page. The first segment takes the place of all that the page held."""

    page: str
    rows: pl.DataFrame
    number: int = 0


class Ledger:
    """The whole tables and the pages of listens that hold `users`, or all if that is None."""

    def __init__(self, session: Session, users: Iterable[str] | None) -> None:
        wanted = None if users is None else {*WHOLE_TABLES, *map(page_of, users)}
        self._ids = blobs.stored_ids(session, LEDGER)
        ids = [key for key in self._ids if wanted is None or blobs.name_of(key) in wanted]
        self._session, self._pages = session, blobs.read_segments(session, LEDGER, ids)

    def rows(self, name: str, users: Collection[str] | None = None) -> pl.DataFrame:
        """The rows of the table `name` in the pages that were read: all, or those of `users`."""
        chosen = pl.lit(True) if users is None else pl.col("user").is_in(list(users))
        pages = (page for page in self._pages if page.partition("/")[0] == name)
        with blobs.detect_damage(self._session, LEDGER):
            parts = (rows for page in pages for rows in self._read_page(page, chosen))
            return pl.concat([table(name), *(upgrade_table(name, rows) for rows in parts)])

    def has_times(self) -> bool:
        """Whether any listen in the pages that were read has a time."""
        pages = (own for page, own in self._pages.items() if page.startswith("listens/"))
        if not (segments := [data for own in pages for data in own]):
            return False
        with blobs.detect_damage(self._session, LEDGER):
            times = pl.scan_parquet(segments, schema={"time": Count}, extra_columns="ignore")
            return not times.drop_nulls().head(1).collect().is_empty()

    def replace_listens(self, listens: pl.DataFrame, users: pl.Series) -> Iterator[Segment]:
        """The pages of these users, with their rows in `listens` in place of the old ones."""
        for page, own, new in _split_by_page(listens, users):
            others = self._read_page(page, ~pl.col("user").is_in(own.to_list()))
            # Format 1 lacks that column. Today's rows can stay text.
            others = [
                r if "has_seconds" in r else _to_text(upgrade_table("listens", r)) for r in others
            ]
            yield Segment(page, pl.concat([*others, new], how="diagonal"))

    def update_listens(
        self, listens: pl.DataFrame, added: pl.DataFrame, users: pl.Series
    ) -> Iterator[Segment]:
        """Like `replace_listens`, where other users have gained just the rows `added`."""
        full = {page for page, own in self._pages.items() if len(own) >= _SEGMENTS_A_PAGE}
        if self._session.state.format != FORMAT:  # its migration takes a written page for upgraded
            full.update(self._pages)
        rewritten, gainers = full.union(map(page_of, users)), added["user"].unique()
        among = pl.Series([page_of(user) in rewritten for user in gainers], dtype=pl.Boolean)
        yield from self.replace_listens(listens, distinct([users, gainers.filter(among)]))
        for page, _, rows in _split_by_page(added, gainers.filter(~among)):
            yield Segment(page, rows, len(self._pages.get(page, ())))

    def compute_delta(self, segments: Iterable[Segment]) -> Delta:
        """The change to the ledger's nodes that stores these segments."""
        new, replaced = dict[str, bytes](), set()
        for page, rows, number in segments:
            if not number:
                replaced.add(page)
            if rows.height:
                new |= blobs.split(page, to_parquet(rows.cast({Id: pl.String})), number)
        old = [(key, None) for key in self._ids if blobs.name_of(key) in replaced]
        return compute_delta(LEDGER, frame(LEDGER, old), frame(LEDGER, list(new.items())))

    def _read_page(self, page: str, chosen: pl.Expr) -> list[pl.DataFrame]:
        with blobs.detect_damage(self._session, LEDGER):
            segments = self._pages.get(page, ())
            return [pl.scan_parquet(data).filter(chosen).collect() for data in segments]


def _split_by_page(
    listens: pl.DataFrame, users: pl.Series
) -> Iterator[tuple[str, pl.Series, pl.DataFrame]]:
    """Each page of these users, with its users and their listens as they are stored."""
    pages = pl.Series(map(page_of, users), dtype=Id)
    listens = _drop_empty_columns(listens)
    rows = look_up(listens["user"], users, pages).to_frame("page").with_row_index()
    for page in pages.unique():
        own = listens[rows.filter(pl.col("page") == page)["index"]]
        yield page, users.filter(pages == page), own.cast({Id: pl.String})


def _to_text(listens: pl.DataFrame) -> pl.DataFrame:
    return _drop_empty_columns(listens).cast({Id: pl.String})


def _drop_empty_columns(listens: pl.DataFrame) -> pl.DataFrame:
    empty = (column.name for column in listens if column.null_count() == listens.height)
    return listens.drop(name for name in empty if name not in _ALWAYS_STORED)
