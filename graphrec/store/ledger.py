"""The tables that no traversal needs, kept in the graph as Parquet.

Listens are spread over pages by user, so that one person's export rewrites one page.
"""

from collections.abc import Collection, Iterable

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

    def rows(self, name: str, pages: Collection[str] | None = None) -> pl.DataFrame:
        """The rows of the table `name`, from all pages that were read or from `pages`."""
        parts = (
            upgrade_table(name, pl.read_parquet(data))
            for page, data in self._pages.items()
            if page.partition("/")[0] == name and (pages is None or page in pages)
        )
        with blobs.detect_damage(self._session, LEDGER):
            return pl.concat([table(name), *parts])

    def replace_listens(self, listens: pl.DataFrame, users: pl.Series) -> dict[str, pl.DataFrame]:
        """The pages of these users, with their rows in `listens` in place of the old ones."""
        pages = {page_of(user) for user in users}
        theirs = pl.col("user").is_in(users.implode())
        rows = pl.concat([self.rows("listens", pages).filter(~theirs), listens.filter(theirs)])
        owners = rows.select(pl.col("user").unique())
        owners = owners.with_columns(page=pl.Series(map(page_of, owners["user"]), dtype=pl.String))
        filled = rows.join(owners, on="user").partition_by("page", as_dict=True, include_key=False)
        return {page: filled.get((page,), rows.clear()) for page in pages}

    def compute_delta(self, pages: dict[str, pl.DataFrame]) -> Delta:
        """The change to the ledger's nodes that gives these pages these rows."""
        new: dict[str, bytes] = {}
        for page, rows in pages.items():
            if rows.height:
                new |= blobs.split(page, to_parquet(rows.cast({Id: pl.String})))
        old = [(key, None) for key in self._ids if blobs.name_of(key) in pages]
        return compute_delta(LEDGER, frame(LEDGER, old), frame(LEDGER, list(new.items())))
