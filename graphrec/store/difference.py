"""From the tables as they should be to the rows that must change, derived values included."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
import polars as pl

from graphrec.data.tables import PLACE, Id, Listening
from graphrec.data.vocabulary import LEVELS, Level, Vocabulary
from graphrec.geo import locating
from graphrec.store import schema
from graphrec.store.change import Change, Delta, delta, frame
from graphrec.store.contents import Contents
from graphrec.store.ledger import WHOLE_TABLES


def difference(job: str, stored: Contents, new: Listening) -> Change:
    """Its `deltas` are empty if the graph already holds `new`."""
    return _Difference(job, stored, new).change


class _Difference:
    def __init__(self, job: str, stored: Contents, new: Listening) -> None:
        self.stored, self.old, self.new = stored, stored.listening, new
        state = stored.session.state
        self.sizes, self.changes = dict(state.sizes), dict(state.changes)
        token = uuid4().hex
        state = replace(
            state, revision=state.revision + 1, token=token, graph_id=state.graph_id or token
        )
        self.change = Change(job, replace(state, sizes=self.sizes, changes=self.changes))
        listened = pl.concat([self._plays(level) for level in LEVELS])
        relogged = _unshared(self.old.listens, new.listens)
        moved = self._moved(relogged)
        self._users(listened, moved)
        self._regions(moved)
        self._links()
        orphaned = stored.orphans.filter(table="listens")["user"]
        pages = stored.ledger.listen_pages(
            new.listens, pl.concat([relogged["user"], orphaned]).unique()
        )
        for name in WHOLE_TABLES:
            changed = _unshared(getattr(self.old, name), getattr(new, name))
            if changed.height or name in stored.orphans["table"]:
                pages[name] = getattr(new, name)
        if "taggings" in pages:
            self._tags()
        self.change.put(schema.LEDGER, stored.ledger.rewritten(pages))

    def _put(self, table: schema.Table, old: pl.DataFrame, new: pl.DataFrame) -> Delta:
        return self.change.put(table, delta(table, old, new))

    def _count(self, signal: str, changed: int, size: int) -> None:
        """`size` is never below the number of nodes, or one first row would outdate a model."""
        self.changes[signal] = self.changes.get(signal, 0) + changed
        self.sizes[signal] = size

    def _plays(self, level: Level) -> pl.Series:
        """Plays and their items' nodes. Returns the users whose plays changed."""
        heard = schema.HEARD[level]
        old, new = self.old.plays(level), self.new.plays(level)
        plays = self._put(heard, old, new)

        items = getattr(self.new, f"{level}s").join(_listeners(new), on="id", how="left")
        listeners = pl.col("listeners").fill_null(0)
        stored = self.stored.nodes[heard.target]
        if self.stored.users is not None:  # the others' plays were not read
            before = stored.select(pl.col("id").cast(Id), before="listeners")
            items = items.join(before, on="id", how="left")
            items = items.join(_listeners(old).rename({"listeners": "gone"}), on="id", how="left")
            listeners += pl.col("before").fill_null(0) - pl.col("gone").fill_null(0)
        items = items.with_columns(listeners=listeners)
        self._put(heard.target, stored, items.select(*heard.target.columns))
        self._count(level, plays.size, int(items["listeners"].sum()))
        if old.is_empty():
            return new["user"].unique()
        return pl.concat([rows["source"].unique() for rows in plays]).cast(Id)

    def _moved(self, relogged: pl.DataFrame) -> pl.Series:
        """Users whose home or located listens changed."""
        homes = (users.select(*PLACE, user="id") for users in (self.old.users, self.new.users))
        rows = pl.concat([_unshared(*homes), relogged.select(*PLACE, "user")])
        return rows.filter(pl.any_horizontal(pl.col(*PLACE).is_not_null()))["user"].unique()

    def _of(self, users: pl.Series) -> Listening:
        return self.new.replace(
            users=self.new.users.filter(pl.col("id").is_in(users.implode())),
            listens=self.new.listens.filter(pl.col("user").is_in(users.implode())),
        )

    def _users(self, listened: pl.Series, moved: pl.Series) -> None:
        stored = self.stored.nodes[schema.USER]
        users = self.new.users.join(
            stored.select(pl.col("id").cast(Id), "mixture", "changed"), on="id", how="left"
        )
        if len(moved):
            ids = Vocabulary(moved.to_list())
            mixtures = locating.mixtures(self._of(moved), ids)
            fitted = [row.tolist() if np.isfinite(row).any() else None for row in mixtures]
            refitted = pl.DataFrame(
                {"id": ids.ids, "mixture": fitted}, {"id": Id, "mixture": pl.List(pl.Float64)}
            )
            users = users.update(refitted, on="id", include_nulls=True)
        touched = pl.col("id").is_in(pl.concat([listened, moved]).implode())
        changed = pl.when(~touched).then("changed").fill_null(self.change.state.revision)
        users = users.with_columns(changed=changed)
        self._put(schema.USER, stored, users.select(*schema.USER.columns))

    def _regions(self, moved: pl.Series) -> None:
        if not len(moved):
            return
        session = self.stored.session
        visits = locating.visits(self._of(moved))
        old = session.edges(schema.LISTENED_IN)
        theirs = pl.col("source").is_in(moved.cast(pl.String).implode())
        self._put(schema.LISTENED_IN, old.filter(theirs), visits)

        everyone = pl.concat([old.filter(~theirs), frame(schema.LISTENED_IN, visits)])
        locations = locating.locations(everyone["target"].unique().to_list())
        self._put(schema.LOCATION, session.nodes(schema.LOCATION), locations.drop("parent"))
        parents = locations.select("id", "parent").drop_nulls()
        self._put(schema.IN, session.edges(schema.IN), parents)
        self._count("places", len(moved), max(self.new.users.height, 1))

    def _links(self) -> None:
        by = (
            songs.select("id", "artist").drop_nulls() for songs in (self.old.songs, self.new.songs)
        )
        self._put(schema.BY, *by)
        self._put(schema.HIDES, self.old.hides, self.new.hides)
        friends = self._put(schema.FRIEND, self.old.friendships, self.new.friendships)
        self._count(
            "friends", friends.size, max(self.new.friendships.height, self.new.users.height)
        )

    def _tags(self) -> None:
        session = self.stored.session
        counts = self.new.taggings.group_by("artist", "tag").agg(pl.col("count").sum())
        self._put(schema.TAG, session.nodes(schema.TAG), counts.select(pl.col("tag").unique()))
        tagged = self._put(schema.TAGGED, session.edges(schema.TAGGED), counts)
        self._count("tags", tagged.size, max(counts.height, self.new.artists.height))


def _listeners(plays: pl.DataFrame) -> pl.DataFrame:
    return plays.group_by(id="item").agg(listeners=pl.len().cast(pl.Int64))


def _unshared(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The rows that one table holds more often than the other."""
    if old.is_empty() or new is old:
        return new.clear() if new is old else new
    signed = pl.concat([old.with_columns(sign=-1), new.with_columns(sign=1)])
    balance = signed.group_by(old.columns).agg(pl.col("sign").sum())
    return balance.filter(pl.col("sign") != 0).drop("sign")
