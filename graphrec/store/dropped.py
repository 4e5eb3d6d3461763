"""What becomes of the stored builds when a write drops artists or songs."""

from dataclasses import replace

import polars as pl

from graphrec.data.vocabulary import Level, Vocabulary
from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.change import Change
from graphrec.store.queries import read_query
from graphrec.store.state import BuildInfo

# An item with fewer edges than this may leave someone who knows little else with no list.
_ENOUGH_EDGES = 4


def dropped_items(change: Change, level: Level) -> list[str]:
    """The ids of the artists or songs that `change` removes, and that somebody heard."""
    dropped = change.delta_of(schema.HEARD[level].target).dropped
    return dropped.filter(pl.col("listeners").ne_missing(0))["id"].to_list()


def names_any(built: BuildInfo, items: list[str], session: Session) -> bool:
    """Whether a build's arrays hold the id of any of these artists or songs."""
    pieces = blobs.filter_pieces(built.arrays, f"{built.token}/items")
    if not (items and pieces):
        return False
    known = Vocabulary.from_array(
        blobs.read_arrays(session, replace(built, arrays=pieces))["items"]
    )
    return not set(items).isdisjoint(known.ids)


def can_still_serve(built: BuildInfo, change: Change, session: Session) -> bool:
    """Whether everyone keeps their personal list on this build, once `change` is committed.

    Edges between users always do: whoever's plays changed gets their neighbours afresh.
    """
    dropped = dropped_items(change, built.level)
    if not (dropped and built.item_edges):
        return True
    gone, blanks = set(dropped), schema.blanks_of(built.level)
    replacements = _find_replacements(change, built.level, dropped)
    for build in built.item_edges.values():
        rows = session.rows(read_query("view/similar_sources", **blanks), ids=dropped, build=build)
        affected = {item for (item,) in rows if item is not None} - gone
        if any(_read_targets(session, built.level, build, dropped)):
            if replacements is None:
                return False
            affected |= replacements
        targets = _read_targets(session, built.level, build, sorted(affected))
        if any(len(found - gone) < _ENOUGH_EDGES for found in targets):
            return False
    return True


def _read_targets(session: Session, level: Level, build: int, items: list[str]) -> list[set[str]]:
    """For each item, the ends of its edges in a build. An item that is not yet stored has none."""
    text = read_query("view/similar_targets", **schema.blanks_of(level))
    rows = session.rows(text, ids=items, build=build) if items else ()
    stored = {item: found for item, found in rows if found}
    return [set(stored.get(item, ())) for item in items]


def _find_replacements(change: Change, level: Level, dropped: list[str]) -> set[str] | None:
    """The items that the listeners of `dropped` get in their place.

    None if one gains more listeners than it had: its stored edges then say too little about it.
    """
    heard = schema.HEARD[level]
    if heard not in change.deltas:
        return set()
    plays, items = change.deltas[heard], change.deltas[heard.target]
    losers = plays.dropped.filter(pl.col("target").is_in(dropped)).select("source")
    added, updated = (rows.join(losers, on="source", how="semi") for rows in plays[:2])
    gains = added.group_by(id="target").len().join(pl.concat(items[:2]), on="id")
    if (2 * gains["len"] > gains["listeners"]).any():
        return None
    return {*added["target"], *updated["target"]}
