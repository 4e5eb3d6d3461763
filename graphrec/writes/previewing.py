"""The graph as a fold would leave it, for a reader who may not write."""

from dataclasses import replace
from typing import Any, get_args

from graphrec.data.events import Event, Kind
from graphrec.data.tables import Listening
from graphrec.errors import NoGraphError
from graphrec.geo import locating
from graphrec.ingest.merging import Merged
from graphrec.ingest.merging.events import apply_events
from graphrec.ingest.merging.frames import filter_null
from graphrec.ingest.merging.totals import with_song_artists
from graphrec.results import Stats
from graphrec.store.base import Session, Store
from graphrec.store.inbox.events import read_events
from graphrec.store.inbox.members import read_departures
from graphrec.store.pending import Pending, read_with_pending
from graphrec.store.state import State
from graphrec.store.stats import read_stats
from graphrec.writes import loading
from graphrec.writes.folding import list_touched
from graphrec.writes.forgetting import without_users


def read_listening(store: Store) -> tuple[Listening, State]:
    """All tables with what waits in the inbox, and the revision that it was laid over."""

    def read(session: Session, pending: Pending) -> tuple[Listening, State]:
        edit = _plan_edit(store, pending.list_events(get_args(Kind)))
        return loading.merge_everyone(session, edit), session.state

    with store.inbox.reading():
        try:
            return read_with_pending(store, read)
        except NoGraphError:
            edit = _plan_edit(store, read_events(store.inbox, 0, get_args(Kind)))
            return edit(Listening()).listening, State()


def count_contents(store: Store) -> Stats:
    """`read_stats`, with what waits in the inbox."""

    def read(session: Session, pending: Pending) -> Stats:
        events = pending.list_events(get_args(Kind))
        users = None if read_departures(store.inbox) else list_touched(session, events)
        stored, merged = loading.merge_narrowly(session, users, _plan_edit(store, events))
        return _add_difference(read_stats(session), stored.listening, merged.listening)

    try:
        return read_with_pending(store, read)
    except NoGraphError:
        nothing = Stats(0, 0, 0, 0, 0, 0, [], None)
        return _add_difference(nothing, Listening(), read_listening(store)[0])


def _plan_edit(store: Store, events: list[Event]) -> loading.Edit:
    departed = read_departures(store.inbox)

    def edit(graph: Listening) -> Merged:
        return apply_events(without_users(graph, departed), events)

    return edit


def _add_difference(stats: Stats, old: Listening, new: Listening) -> Stats:
    before, after = _count(old), _count(new)
    return replace(stats, **{k: getattr(stats, k) + after[k] - before[k] for k in after})


def _count(graph: Listening) -> dict[str, Any]:
    songs = with_song_artists(graph.song_plays, graph.songs)
    plays = sum(
        int(rows["plays"].sum()) for rows in (graph.artist_plays, filter_null(songs, "artist"))
    )
    regions = locating.visits(graph)[:, 1].unique().to_list()
    names = ("users", "artists", "songs", "friendships")
    counts = {name: getattr(graph, name).height for name in names}
    return counts | {"plays": plays, "locations": locating.locations(regions).height}
