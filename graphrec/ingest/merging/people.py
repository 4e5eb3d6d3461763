"""Add a load's users, with their homes, friendships and tags."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from graphrec.data.tables import PLACE, Listening, Text, table
from graphrec.geo.locating import locate
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.counts import CountRule
from graphrec.ingest.merging.frames import anti_join, distinct, filter_not_null, is_in, stack
from graphrec.ingest.merging.ids import refuse_shared_ids
from graphrec.ingest.merging.songs import combine_records
from graphrec.ingest.readers.batch import Part

TAGGING = ["user", "artist", "tag"]


def users_in(parts: Sequence[Part]) -> pl.DataFrame:
    """A users table of everyone whom the parts name, once for each part."""
    found = [table("users")]
    for part in parts:
        keys = distinct(part.rows[column] for column in ("user", "friend") if column in part.rows)
        rows = keys.drop_nulls().to_frame("id").with_columns(origin=pl.lit(part.origin, Text))
        found.append(table("users", rows))
    return stack(found)


def add_users(graph: Listening, users: pl.DataFrame) -> Listening:
    """The graph with these users. One that it has stays as they are."""
    refuse_shared_ids("user", graph.users, users)
    named = is_in("id", users["id"])
    theirs = combine_records(graph.users.filter(named), users)
    return graph.replace(users=stack([graph.users.filter(~named), theirs]))


def add_homes(graph: Listening, parts: Sequence[Part], skipped: Counter[str]) -> Listening:
    """A user has one home: the last that was given."""
    if not parts:
        return graph
    given = stack([table("users", part.rows.rename({"user": "id"})) for part in parts])
    homes = locate(given.unique("id", keep="last"))
    moved = anti_join(homes, graph.users, ["id", *PLACE]).drop("origin")
    skipped[reasons.REPEATED] += given.height - homes.height
    skipped[reasons.ALREADY_STORED] += homes.height - moved.height
    return graph.replace(users=graph.users.update(moved, on="id", include_nulls=True))


def add_pulls(graph: Listening, pulls: Sequence[pl.DataFrame]) -> Listening:
    """The graph with how far these accounts were pulled. An account's last row stands."""
    rows = stack([graph.pulls, *pulls])
    return graph.replace(pulls=rows.unique(["service", "account"], keep="last"))


def add_friendships(graph: Listening, parts: Sequence[Part], skipped: Counter[str]) -> Listening:
    """The graph with the parts' friendships, each pair once."""
    if not parts:
        return graph
    given = stack([table("friendships", part.rows) for part in parts])
    in_order = pl.col("user").cast(Text) < pl.col("friend").cast(Text)
    pairs = given.select(
        user=pl.when(in_order).then("user").otherwise("friend"),
        friend=pl.when(in_order).then("friend").otherwise("user"),
    ).unique()
    new = anti_join(pairs, graph.friendships, pairs.columns)
    skipped[reasons.OTHER_DIRECTION] += given.height - pairs.height
    skipped[reasons.ALREADY_STORED] += pairs.height - new.height
    return graph.replace(friendships=stack([graph.friendships, new]))


def add_tags(
    graph: Listening, parts: Sequence[Part], rule: CountRule, skipped: Counter[str]
) -> Listening:
    """Tags count as plays do. The parts have the columns of `count_files.flag_rows`."""
    if not parts:
        return graph
    given = pl.concat([table("taggings"), *(part.rows for part in parts)], how="diagonal")
    rows = filter_not_null(given, "artist")
    outcome = rule.reconcile(graph.taggings.rename({"count": "plays"}), [rows], TAGGING)
    counts = outcome.counts.rename({"plays": "count"})
    changed = anti_join(counts, graph.taggings, counts.columns)
    skipped[reasons.UNKNOWN_ARTIST] += given.height - rows.height
    skipped[reasons.ALREADY_STORED] += anti_join(rows, changed, TAGGING).height
    return graph.replace(taggings=stack([anti_join(graph.taggings, changed, TAGGING), changed]))
