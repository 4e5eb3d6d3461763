"""The graph read back into tables."""

from collections.abc import Collection, Sequence

import polars as pl

from graphrec.data.tables import MARKS, Id, Listening, table
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.ledger import WHOLE_TABLES, Ledger


class Contents:
    """The graph's tables, as `listening`. With `users`, it holds only their plays and listens.

    The tables of the ledger that are not in `wanted` stay empty, and so do other `levels`' plays.
    With `only_if_timed`, all do unless some listen has a time.
    """

    def __init__(
        self,
        session: Session,
        users: Sequence[str] | None = None,
        wanted: Sequence[str] = ("listens", *WHOLE_TABLES),
        levels: Collection[Level] = LEVELS,
        only_if_timed: bool = False,
    ) -> None:
        self.session = session
        self.users = users
        self.nodes = {
            nodes: session.nodes(nodes) for nodes in (schema.USER, schema.ARTIST, schema.SONG)
        }
        # The ledger's rows about nodes that were deleted in Browser, and the name of their `table`.
        self.orphans = table("listens").with_columns(table=pl.lit(None, pl.String))
        self.ledger = Ledger(session, users)
        if only_if_timed and not self.ledger.has_times():
            wanted = ()
        by = self._read_edges(schema.BY, "id", "artist").unique("id")
        songs = self.nodes[schema.SONG].cast({"id": Id}).join(by, on="id", how="left")
        one, other = pl.col("user").cast(pl.String), pl.col("friend").cast(pl.String)
        friendships = (
            self._read_edges(schema.FRIEND, "user", "friend")
            .filter(one != other)
            .select(user=pl.min_horizontal(one, other), friend=pl.max_horizontal(one, other))
        )
        ledger = {
            name: self.ledger.rows(name, users if name == "listens" else None) for name in wanted
        }
        self.listening = Listening(
            users=table("users", self.nodes[schema.USER]),
            artists=table("artists", self.nodes[schema.ARTIST]),
            songs=table("songs", songs),
            **{f"{level}_plays": self._read_plays(level) for level in levels},
            friendships=table("friendships", friendships.unique()),
            **{
                name: self._read_edges(e, "user", MARKS[name]).unique()
                for name, e in schema.MARKS.items()
            },
            **{name: self._remove_orphans(name, rows) for name, rows in ledger.items()},
        )

    def _read_plays(self, level: Level) -> pl.DataFrame:
        counts = schema.without_times(schema.HEARD[level])
        return self._read_edges(counts, "user", level, self.users)

    def _read_edges(
        self,
        edges: schema.EdgeTable,
        source: str,
        target: str,
        sources: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        rows = self.session.coded_edges(edges, sources)
        return rows.rename({"source": source, "target": target})

    def _remove_orphans(self, name: str, rows: pl.DataFrame) -> pl.DataFrame:
        """The graph is the source of truth: a node deleted in Browser takes its rows along."""
        for nodes, stored in self.nodes.items():
            if (column := nodes.name.lower()) in rows and rows.height:
                exists = rows[column].is_in(stored["id"].cast(Id).implode()).fill_null(True)
                if not exists.all():
                    gone = rows.filter(~exists).with_columns(table=pl.lit(name))
                    self.orphans = pl.concat([self.orphans, gone], how="diagonal")
                    rows = rows.filter(exists)
        return rows
