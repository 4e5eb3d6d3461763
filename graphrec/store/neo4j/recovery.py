"""Finishing a journal on Neo4j, even one with rows that Neo4j refuses.

A journal holds no old values, so the way out is forward. The refused rows are left out, and all
that is derived is worked out again from what the graph then holds.
"""

from copy import copy
from dataclasses import replace

import polars as pl

from graphrec.data.names import name_key
from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging.edits import without_unused
from graphrec.ingest.merging.frames import is_in, max_counts, replace_ids, sum_counts
from graphrec.ingest.merging.totals import recompute_totals
from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Delta, frame
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.ledger import WHOLE_TABLES
from graphrec.store.migration import add_migration
from graphrec.store.neo4j.applying import Refusal, apply_deltas
from graphrec.store.neo4j.batches import is_oversized, name_row, split_into_batches
from graphrec.store.neo4j.journal import read_journal
from graphrec.store.neo4j.lock import Transactions
from graphrec.store.schema import EdgeTable, GraphTable, NodeTable
from graphrec.store.state import State

_EXAMPLES = 3


class Recovery:
    """Completes the unfinished write whose journal `session` finds."""

    def __init__(self, session: Session, transactions: Transactions) -> None:
        self._session, self._transactions = session, transactions
        self._job, self._journal = session.unfinished or "", read_journal(session)
        self._deltas = self._journal.deltas
        self._refusals: list[Refusal] = []
        self._old_ids: dict[str, dict[str, str]] = {}  # by level, for items that keep theirs

    def finish(self) -> State:
        """Bring the graph to a consistent state, which is returned for the marker."""
        self._leave_out_oversized()
        earlier = self._read_raised_totals()
        self._refusals += apply_deltas(self._transactions, self._deltas, resuming=True)
        if self._journal.verified and not self._refusals:
            return self._journal.state
        return self._reconcile(earlier)

    def report(self) -> str:
        """What was left out, if anything."""
        # Edges that go with a refused node need no mention of their own.
        refusals = [
            each
            for each in self._refusals
            if isinstance(each.table, NodeTable) or each.reason != "too long"
        ]
        examples = [
            f"{name_row(each.table, row)} ({each.reason})"
            for each in refusals
            for row in each.rows.head(_EXAMPLES).iter_rows(named=True)
        ]
        if not examples:
            return ""
        return (
            f"The last `{self._job}` is complete, but left out what Neo4j cannot store "
            f"({sum(each.rows.height for each in refusals):,} in all, with their rows): "
            f"{'; '.join(examples[:_EXAMPLES])}."
        )

    def _leave_out_oversized(self) -> None:
        for level, heard in schema.HEARD.items():
            self._old_ids[level] = self._keep_old_ids(heard.target)
        for each, (added, updated, dropped) in self._deltas.items():
            oversized = is_oversized(each)
            if (refused := pl.concat([added, updated]).filter(oversized)).height:
                self._refusals.append(Refusal(each, refused, "too long"))
            self._deltas[each] = Delta(
                added.filter(~oversized), updated.filter(~oversized), dropped
            )

    def _keep_old_ids(self, items: NodeTable) -> dict[str, str]:
        """Undo the renaming of items to ids that are too long, or they would lose their plays."""
        added, _, dropped = self._delta(items)
        columns = "id", schema.NAME[items]
        old = {name_key(name): key for key, name in dropped.select(columns).drop_nulls().rows()}
        unfit = added.filter(is_oversized(items)).select(columns).drop_nulls().rows()
        ids = {key: old.pop(name_key(name)) for key, name in unfit if name_key(name) in old}
        for each, delta in self._deltas.items() if ids else ():
            keys = [
                pl.col(key).replace(ids)
                for key, end in _map_key_columns(each).items()
                if end is items
            ]
            self._deltas[each] = Delta(*(rows.with_columns(keys) for rows in delta))
        return ids

    def _read_raised_totals(self) -> pl.DataFrame:
        """The stored artist totals that the journal raises. They must not end up any lower."""
        updated = self._delta(schema.LISTENED_TO).updated
        stored = self._session.edges(schema.LISTENED_TO, updated["source"].unique().to_list())
        both = stored.join(updated, on=["source", "target"], suffix="_new")
        raised = both.filter(pl.col("plays") < pl.col("plays_new"))
        return table("artist_plays", raised.rename({"source": "user", "target": "artist"}))

    def _reconcile(self, earlier: pl.DataFrame) -> State:
        """Derive totals, tags, regions and the ledger again from the rows that were stored."""
        stored = Contents(self._session)
        ledger = {name: stored.ledger.rows(name) for name in ("listens", *WHOLE_TABLES)}
        whole = self._remove_refused(stored.listening, ledger, earlier)
        whole = self._remove_unused_nodes(whole)
        # With each old row there twice, every row counts as changed and is derived afresh.
        doubled = ledger | {"users": stored.listening.users}
        stale = copy(stored)
        stale.listening = stored.listening.replace(
            **{name: pl.concat([rows, rows]) for name, rows in doubled.items()}
        )
        revision = self._session.state.revision
        self._session.state = replace(self._journal.state, revision=revision)
        change = compute_change(self._job, stale, whole)
        add_migration(change, self._session)
        if pages := change.deltas.pop(schema.LEDGER, None):
            self._write_pages(pages)
        self._refusals += apply_deltas(self._transactions, change.deltas, resuming=True)
        return change.state

    def _remove_refused(
        self, graph: Listening, ledger: dict[str, pl.DataFrame], earlier: pl.DataFrame
    ) -> Listening:
        for name, rows in ledger.items():
            for level, ids in self._old_ids.items():
                rows = replace_ids(rows, level, ids) if level in rows else rows
            for column, nodes in (("user", "users"), ("artist", "artists"), ("song", "songs")):
                if column in rows:
                    known = is_in(column, getattr(graph, nodes)["id"])
                    rows = rows.filter(pl.col(column).is_null() | known)
            graph = graph.replace(**{name: rows})
        region = pl.concat_str("country", "state", separator="/")
        refused_regions = self._get_refused(schema.LOCATION)["id"].implode()
        state = pl.when(~region.is_in(refused_regions).fill_null(False)).then("state")
        graph = graph.replace(
            users=graph.users.with_columns(state=state),
            listens=graph.listens.with_columns(state=state),
            taggings=graph.taggings.filter(
                ~is_in("tag", self._get_refused(schema.TAG)["name"].cast(Id))
            ),
            aliases=graph.aliases.filter(~is_in("id", graph.artists["id"])),
        )
        totals = max_counts([self._subtract_unwritten_songs(graph.artist_plays), earlier], "artist")
        graph = graph.replace(artist_plays=totals)
        return recompute_totals(graph, graph).replace(listens=graph.listens)  # no count is new

    def _subtract_unwritten_songs(self, totals: pl.DataFrame) -> pl.DataFrame:
        """Artists' totals, less what the journal counted in for songs that were left out."""
        by = self._find_unwritten(schema.BY).select(target="source", artist="target")
        songs = self._find_unwritten(schema.PLAYED).join(by, on="target")
        counted = pl.concat(self._delta(schema.LISTENED_TO)[:2]).rename({"target": "artist"})
        songs = songs.join(counted, on=["source", "artist"], how="semi")
        songs = table("artist_plays", songs.with_columns(user="source", plays=-pl.col("plays")))
        return sum_counts([totals, songs], "artist").filter(pl.col("plays") > 0)

    def _remove_unused_nodes(self, graph: Listening) -> Listening:
        """Remove the new nodes that only the rows left out referred to."""
        new_users, *new_items = map(self._find_stranded, (schema.USER, schema.SONG, schema.ARTIST))
        graph = without_unused(graph, *new_items)
        tables = graph.tables()
        sources = {
            name: tables.pop(name)
            for name in ("spellings", "recordings", "variants", "count_files", "guessers", "pulls")
        }
        named = [rows["user"] for rows in tables.values() if "user" in rows]
        used = is_in("id", pl.concat([*named, graph.friendships["friend"]]))
        has_home = pl.col("country").is_not_null() | pl.col("latitude").is_not_null()
        users = graph.users.filter(~is_in("id", new_users) | used | has_home)
        remain = is_in("user", users["id"]) | pl.col("user").is_null()
        return graph.replace(
            users=users, **{name: rows.filter(remain) for name, rows in sources.items()}
        )

    def _find_stranded(self, nodes: NodeTable) -> pl.Series:
        """The ids of new nodes of which an edge was left out."""
        added = self._delta(nodes).added["id"]
        ends = [
            self._find_unwritten(edges)[key]
            for edges in schema.EDGES
            for key, end in _map_key_columns(edges).items()
            if end is nodes
        ]
        return added.filter(added.is_in(pl.concat(ends).implode())).cast(Id)

    def _delta(self, of: GraphTable) -> Delta:
        return self._deltas.get(of) or Delta.empty(of)

    def _get_refused(self, of: GraphTable) -> pl.DataFrame:
        return pl.concat([frame(of), *(each.rows for each in self._refusals if each.table is of)])

    def _find_unwritten(self, edges: EdgeTable) -> pl.DataFrame:
        """The journal's edges that were refused, or that lead to a new node that was."""
        parts = [self._get_refused(edges)]
        for key, end in _map_key_columns(edges).items():
            missing = self._get_refused(end).join(self._delta(end).updated, on=end.key, how="anti")
            parts.append(self._delta(edges).added.filter(is_in(key, missing[end.key])))
        return pl.concat(parts).unique(edges.keys)

    def _write_pages(self, pages: Delta) -> None:
        """Each page in one transaction, since no journal covers this."""
        ids = [key for rows in pages for key in rows["id"]]
        for page in set(map(blobs.name_of, ids)):
            of_page = pl.col("id").is_in(blobs.filter_pieces(ids, page))
            own = Delta(*(rows.filter(of_page) for rows in pages))
            batches = split_into_batches({schema.LEDGER: own}, resuming=True)
            self._transactions.write(batch.statement() for batch in batches)


def _map_key_columns(of: GraphTable) -> dict[str, NodeTable]:
    """The table's key columns, each with the label whose keys it holds."""
    return {of.key: of} if isinstance(of, NodeTable) else {"source": of.source, "target": of.target}
