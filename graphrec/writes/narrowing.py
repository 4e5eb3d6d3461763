"""Working out an edit on the plays of only those users whom it bears on."""

from collections.abc import Callable, Collection
from typing import TypeVar

import polars as pl

from graphrec.data.tables import Listening
from graphrec.data.vocabulary import LEVELS
from graphrec.ingest.merging.reach import list_dropped
from graphrec.runtime import memory
from graphrec.store import schema
from graphrec.store.base import Session, Writer
from graphrec.store.catalogue import read_all_listeners
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.writes.building import commit_with_models

# Past this many users or items, one scan of everybody's plays is quicker than looking each one up.
_MANY = 5000
_BYTES_A_COUNT, _BYTES_A_LISTEN = 100, 400  # to read the one, and to merge and compare the other

Outcome = TypeVar("Outcome")


def apply_narrowly(
    session: Session,
    users: Collection[str] | None,
    edit: Callable[[Listening], Outcome],
    list_unsettled: Callable[[Listening, Outcome], pl.DataFrame],
) -> tuple[Contents, Outcome]:
    """The stored tables, with the plays of at least `users`, and what `edit` makes of them.

    `list_unsettled` names the artists and songs that an outcome drops or takes plays from. If it
    names any, the edit is made again with all whom that concerns.
    """
    while users is not None and len(users) < _MANY:
        stored = Contents(session, sorted(users))
        outcome = edit(stored.listening)
        needed = find_concerned(session, list_unsettled(stored.listening, outcome))
        if needed is not None and needed.issubset(users):
            return stored, outcome
        users = None if needed is None else needed.union(users)
        del stored, outcome  # the next round needs the memory
    stored = read_everyone(session)
    return stored, edit(stored.listening)


def commit_edit(
    writer: Writer, job: str, users: Collection[str] | None, edit: Callable[[Listening], Listening]
) -> None:
    """Make an edit that may drop artists or songs, but takes no plays from those that stay."""
    stored, new = apply_narrowly(writer.session, users, edit, list_dropped)
    change = compute_change(job, stored, new)
    del stored, new  # writing needs the memory
    if change.deltas:
        commit_with_models(writer, change, lambda: edit(read_everyone(writer.session).listening))


def list_people(session: Session) -> list[str]:
    """The users from no research set or dump."""
    return session.nodes(schema.USER).filter(pl.col("origin").is_null())["id"].to_list()


def find_concerned(session: Session, items: pl.DataFrame) -> set[str] | None:
    """Who plays an `artist` or `song` of the rows, or may have named it. None is everyone."""
    if items.is_empty():
        return set()
    users = set(list_people(session))
    for level in set(LEVELS).intersection(items.columns):
        if len(ids := items[level].drop_nulls().unique().to_list()) >= _MANY:
            return None
        users |= read_all_listeners(session, level, ids)
    return users


def read_everyone(session: Session) -> Contents:
    """All tables, unless a write on them cannot fit in memory."""
    edges = sum(session.state.sizes.get(level, 0) for level in LEVELS)
    remedy = "This write concerns every user, so it cannot be done in parts."
    memory.require(edges * _BYTES_A_COUNT, f"Reading {edges:,} stored counts", remedy)
    stored = Contents(session)
    listens = stored.listening.listens.height
    memory.require(listens * _BYTES_A_LISTEN, f"Merging with {listens:,} stored listens", remedy)
    return stored
