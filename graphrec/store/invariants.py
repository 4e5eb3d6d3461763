"""What holds in every whole graph, in either store."""

from collections.abc import Iterator

import polars as pl

from graphrec.store import schema
from graphrec.store.base import DamagedGraphError, Session
from graphrec.store.blobs import read_arrays
from graphrec.store.change import compute_delta
from graphrec.store.contents import Contents
from graphrec.store.derived import count_skips, derive_plays
from graphrec.store.ledger import WHOLE_TABLES, Ledger


def find_problems(session: Session) -> list[str]:
    """A sentence for each fault. The edits in Browser that the docs allow cause none."""
    return [*_check_keys(session), *_check_counts(session), *_check_blobs(session)]


def find_stale_totals(session: Session) -> Iterator[str]:
    """A sentence for each derived value that differs from its source, as after an edit by hand."""
    stored = {heard: session.coded_edges(heard) for heard in schema.HEARD.values()}
    for level, heard in schema.HEARD.items():
        plays, items = stored[heard], session.nodes(heard.target)
        listeners = plays.group_by(id="target").len().cast({"id": pl.String})
        counted = items.join(listeners, on="id", how="left").select(
            pl.col("len").fill_null(0).ne_missing(pl.col("listeners")).sum()
        )
        if wrong := counted.item():
            yield f"The `listeners` of {wrong:,} {level}s differ from their edges."
        if plays.height != (size := session.state.sizes.get(level, 0)):
            yield f"There are {plays.height:,} {heard.name} edges, where {size:,} were written."
    yield from _check_homes(session)
    if session.state.format > 1:
        yield from _check_derived_edges(session, stored)


def _check_derived_edges(
    session: Session, plays: dict[schema.EdgeTable, pl.DataFrame]
) -> Iterator[str]:
    graph = Contents(session).listening
    derived = {heard: derive_plays(graph, level) for level, heard in schema.HEARD.items()}
    stored = plays | {schema.SKIPPED: session.coded_edges(schema.SKIPPED)}
    for edges, rows in (derived | {schema.SKIPPED: count_skips(graph.skips)}).items():
        if wrong := compute_delta(edges, stored[edges], rows).size:
            yield f"{wrong:,} {edges.name} edges differ from the ledger."


def _check_homes(session: Session) -> Iterator[str]:
    users, visits = session.nodes(schema.USER), session.edges(schema.LISTENED_IN)
    if (users["latitude"].is_null() != users["longitude"].is_null()).any():
        yield "Some homes have only one coordinate."
    if (users["mixture"].list.eval(pl.element() != 0).list.sum() == 0).any():
        yield "Some users have an empty mixture."
    users = users.drop_nulls("country")
    # A home counts only for a user none of whose listens has a place.
    located = Ledger(session, users["id"]).rows("listens").drop_nulls("country")
    users = users.join(located.select(id=pl.col("user").cast(pl.String)), on="id", how="anti")
    for region in (pl.col("country"), pl.col("country") + "/" + pl.col("state")):
        homes = users.select(source="id", target=region).drop_nulls()
        if lost := homes.join(visits, on=["source", "target"], how="anti").height:
            yield f"{lost:,} users have no LISTENED_IN edge to their home."


def _check_keys(session: Session) -> Iterator[str]:
    for nodes in schema.PUBLIC_NODES:
        keys = session.nodes(nodes)[nodes.key]
        if repeats := len(keys) - keys.n_unique():
            yield f"{repeats:,} {nodes.name} nodes repeat another's {nodes.key}."


def _check_counts(session: Session) -> Iterator[str]:
    for edges in schema.EDGES:
        is_heard = edges in schema.HEARD.values()
        rows = session.edges(schema.without_times(edges) if is_heard else edges)
        for name in edges.properties.keys() & {"plays", "count", "skips"}:
            if wrong := (rows[name].fill_null(0) < 1).sum():
                yield f"{wrong:,} {edges.name} edges have a `{name}` below 1."


def _check_blobs(session: Session) -> Iterator[str]:
    try:
        for built in session.state.models.values():
            read_arrays(session, built)
        ledger = Ledger(session, None)
        for name in ("listens", *WHOLE_TABLES):
            ledger.rows(name)
    except DamagedGraphError as error:
        yield from error.problems
