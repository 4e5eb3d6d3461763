"""What becomes of the stored builds when a write drops artists or songs."""

from dataclasses import replace

import polars as pl

from graphrec.data.vocabulary import Level
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.change import Change, EdgeSet
from graphrec.store.ladybug.store import EmbeddedSession
from graphrec.store.queries import query
from graphrec.store.state import BuildInfo

# An item with fewer edges than this may leave someone who knows little else with no list.
_ENOUGH_EDGES = 4


def dropped_items(change: Change, level: Level) -> list[str]:
    """The ids of the artists or songs that `change` removes."""
    delta = change.deltas.get(schema.HEARD[level].target)
    return delta.dropped["id"].to_list() if delta else []


def can_still_serve(built: BuildInfo, change: Change, session: Session) -> bool:
    """Whether everyone keeps their personal list on this build, once `change` is committed.

    Edges between users always do: whoever's plays changed gets their neighbours afresh.
    """
    dropped = dropped_items(change, built.level)
    if not (dropped and built.item_edges):
        return True
    gone, blanks = set(dropped), schema.blanks_of(built.level)
    heirs = _heirs(change, built.level, dropped)

    def targets(items: list[str], build: int) -> list[set[str]]:
        text = query("view/similar_targets", **blanks)
        rows = session.rows(text, ids=items, build=build) if items else ()
        stored = {item: found for item, found in rows if found}
        return [set(stored.get(item, ())) for item in items]  # an heir may be a new node

    for build in built.item_edges.values():
        rows = session.rows(query("view/similar_sources", **blanks), ids=dropped, build=build)
        affected = {item for (item,) in rows if item is not None} - gone
        if any(targets(dropped, build)):
            if heirs is None:
                return False
            affected |= heirs
        if any(len(found - gone) < _ENOUGH_EDGES for found in targets(sorted(affected), build)):
            return False
    return True


def _heirs(change: Change, level: Level, dropped: list[str]) -> set[str] | None:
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


def drop_dangling_edges(change: Change, session: Session) -> None:
    """Leave out the edges of dropped items from the builds that stay in service.

    Neo4j deletes them with their nodes. The embedded store writes a new file, so there the edges
    that remain are handed to it under new build numbers.
    """
    if not isinstance(session, EmbeddedSession):
        return
    stored = set(session.state.builds)
    for key, built in change.state.models.items():
        nodes, dropped = schema.HEARD[built.level].target, dropped_items(change, built.level)
        for part, old in built.item_edges.items():
            if not dropped or old not in stored:
                continue
            rows = session.similar(schema.SIMILAR[nodes], old)
            rows = rows.filter(~pl.col("source").is_in(dropped), ~pl.col("target").is_in(dropped))
            state, new = change.state, change.state.last_build + 1
            if rows.height:
                edges = rows.select("source", "target", "score", "rank").sort("source", "rank")
                change.similar.append(EdgeSet(nodes, rows["model"][0], built.level, new, edges))
            moved = replace(built, item_edges=state.models[key].item_edges | {part: new})
            change.state = replace(state, last_build=new, models=state.models | {key: moved})
