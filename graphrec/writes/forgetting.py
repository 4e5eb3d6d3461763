"""Forgetting a user: first their access, then all that the graph holds, then the inbox's bytes."""

from collections.abc import Sequence

import polars as pl

from graphrec.data.tables import Listening
from graphrec.errors import NotFoundError
from graphrec.ingest.merging import edits, tombstones
from graphrec.ingest.merging.library import attach_library, detach_library
from graphrec.recommend.lookup import Lookup
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store.base import Session, Store, Writer
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.inbox import members
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.erasing import erase_if_due
from graphrec.store.inbox.uploads import sweep_uploads
from graphrec.writes import building


def forget(store: Store, cache: Cache, user: str) -> None:
    """Remove a user and all that came from them, and fit every model again."""
    inbox = store.inbox
    is_member = inbox.exists() and user in {
        *members.read_members(inbox),
        *members.read_departures(inbox),
    }
    if is_member:  # their access ends at once, however long the lock takes
        members.depart(inbox, user)
    else:
        building.require_graph(store)
    with store.writing() as writer:
        folded = writer.session.state.folded
        if not is_member:
            _require_user(writer.session, cache, user)
            if inbox.exists():  # members' events and requests may name them
                members.depart(inbox, user)
        if inbox.exists():
            finish_departures(writer, inbox, members.read_departures(inbox))
        else:
            _remove(writer, [user])
    cache.clear()
    own = None
    if inbox.exists():
        erase_if_due(inbox)
        own = inbox.read_fact("id")
    if folded.keys() - {own}:
        notice(
            f"This graph's members have an inbox that is not at {inbox.path}. If {user!r} is one, "
            "their sessions, tokens and waiting listens are still there. Run forget again on the "
            "machine that serves it, and for Neo4j with the server's GRAPHREC_INBOX."
        )


def finish_departures(writer: Writer, inbox: Inbox, users: Sequence[str]) -> None:
    """Remove those who have left. The lock keeps a returning member's events behind this."""
    if users:
        _remove(writer, users)
        sweep_uploads(inbox)
        members.drop_departures(inbox, users)


def without_users(graph: Listening, users: Sequence[str]) -> Listening:
    """The whole graph with tombstones in place of these users, whom it need not hold."""
    for user in users:
        graph = tombstones.add_user(graph, user)
        if user in graph.users["id"]:
            graph = edits.without_user(graph, user)
    return graph


def _require_user(session: Session, cache: Cache, user: str) -> None:
    try:
        Lookup(session, cache).user(user)
    except NotFoundError:
        if user not in Contents(session, [user]).orphans["user"]:
            raise


def _remove(writer: Writer, users: Sequence[str]) -> None:
    stored = Contents(writer.session)
    rest = stored.listening
    orphans = stored.orphans.filter(pl.col("user").is_in(users))
    if orphans.height:  # their node was deleted in Browser
        rest = attach_library(edits.drop_traces(detach_library(rest), orphans, origin=None), rest)
    rest = without_users(rest, users)
    change = compute_change("forget", stored, rest)
    if orphans.height or rest.users.height < stored.listening.users.height:
        change.mark_erasing()
        building.refit(change, rest, change.state.models.values())
    if change.deltas:
        writer.commit(change)
