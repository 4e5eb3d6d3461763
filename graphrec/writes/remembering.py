"""Storing the playlists that were offered. No model reads them, so no build ages."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from graphrec.ingest.merging.playlists import add_playlists, drop_playlists_of
from graphrec.store.base import Store
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.store.playlists import Playlist, to_tables


def remember_playlists(
    store: Store, playlists: Sequence[Playlist], oldest: date, erasures: int | None = None
) -> bool:
    """Add playlists in one write, and drop those of the weeks before `oldest`.

    Returns false, and stores none, if `State.erasures` is no longer `erasures`.
    """
    new = to_tables(playlists)
    with store.writing() as writer:
        if erasures not in (None, writer.session.state.erasures):
            return False
        stored = Contents(writer.session, users=[])
        graph = stored.listening
        users = new.playlists["user"].unique()
        forgotten = users.filter(~users.is_in(graph.users["id"].implode()))  # since they were made
        graph = graph.replace(playlists=graph.playlists.filter(pl.col("week") >= oldest))
        graph = add_playlists(graph, drop_playlists_of(new, forgotten))
        if (change := compute_change("playlist", stored, graph)).deltas:
            writer.commit(change)
    return True
