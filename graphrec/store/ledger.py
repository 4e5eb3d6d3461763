"""The tables that no traversal needs, kept in the graph as Parquet.

Listens are spread over pages by user, so that one person's export rewrites one page.
"""

from collections.abc import Collection, Iterable, Iterator

import polars as pl

from graphrec.data.format_1 import upgrade_table
from graphrec.data.tables import PROVENANCE, Id, table
from graphrec.store import blobs
from graphrec.store.base import Session
from graphrec.store.change import Delta, compute_delta, frame, to_parquet
from graphrec.store.schema import LEDGER, page_of

# Each of these tables is one page.
WHOLE_TABLES = ("taggings", "aliases", *PROVENANCE)


class Ledger:
    """The whole tables and the pages of listens that hold `users`, or all if that is None."""

    def __init__(self, session: Session, users: Iterable[str] | None) -> None:
        wanted = None if users is None else {*WHOLE_TABLES, *map(page_of, users)}
        self._ids = blobs.stored_ids(session, LEDGER)
        ids = [key for key in self._ids if wanted is None or blobs.name_of(key) in wanted]
        self._session, self._pages = session, blobs.read(session, LEDGER, ids)

    def rows(self, name: str, users: Collection[str] | None = None) -> pl.DataFrame:
        """The rows of the table `name` in the pages that were read: all, or those of `users`."""
        chosen = pl.lit(True) if users is None else pl.col("user").is_in(list(users))
        pages = (page for page in self._pages if page.partition("/")[0] == name)
        with blobs.detect_damage(self._session, LEDGER):
            parts = (upgrade_table(name, self._read_page(page, chosen)) for page in pages)
            return pl.concat([table(name), *parts])

    def replace_listens(
        self, listens: pl.DataFrame, users: pl.Series
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """The pages of these users, with their rows in `listens` in place of the old ones."""
        owners = users.to_frame("user").with_columns(
            page=pl.Series(map(page_of, users), dtype=pl.String)
        )
        rows = listens.select("user").with_row_index().join(owners, "user", maintain_order="left")
        for (page,), own in owners.group_by("page"):
            new = listens[rows.filter(page=page)["index"]].cast({Id: pl.String})
            if page in self._pages:
                others = self._read_page(page, ~pl.col("user").is_in(own["user"].to_list()))
                if others.schema != new.schema:  # of format 1. Today's can stay text.
                    others = upgrade_table("listens", others).cast({Id: pl.String})
                new = pl.concat([others, new])
            yield page, new

    def compute_delta(self, pages: Iterable[tuple[str, pl.DataFrame]]) -> Delta:
        """The change to the ledger's nodes that gives these pages these rows."""
        new, names = dict[str, bytes](), set()
        for page, rows in pages:
            names.add(page)
            if rows.height:
                new |= blobs.split(page, to_parquet(rows.cast({Id: pl.String})))
        old = [(key, None) for key in self._ids if blobs.name_of(key) in names]
        return compute_delta(LEDGER, frame(LEDGER, old), frame(LEDGER, list(new.items())))

    def _read_page(self, page: str, chosen: pl.Expr) -> pl.DataFrame:
        with blobs.detect_damage(self._session, LEDGER):
            return pl.scan_parquet(self._pages[page]).filter(chosen).collect()
