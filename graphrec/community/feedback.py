"""The songs that a member's player loves or hates, which it names by a key or an MBID."""

from collections.abc import Iterator
from typing import NamedTuple

from graphrec.community.history import to_track
from graphrec.community.keys import Keys, make_key
from graphrec.graph import Graph
from graphrec.recommend.live import LiveOverlay
from graphrec.recommend.marks import Mark
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.history import Track, find_recording, read_played, read_songs
from graphrec.store.pending import Pending, read_with_pending
from graphrec.store.view import CypherView


class Feedback(NamedTuple):
    """A song that a member loves or hides."""

    track: Track
    mark: Mark


def find_track(graph: Graph, user: str, key: str | None, mbid: str | None) -> Track | None:
    """The member's own song with this key, or else one with this MBID that they may see.

    `graph` is as that member sees it.
    """

    def read(session: Session, overlay: LiveOverlay) -> Track | None:
        waiting = [*_list_waiting(overlay.pending, user)]
        if key:
            marks = CypherView(session, graph.cache, "song").marks(user)
            marked = read_songs(session, [*marks.song_loves, *marks.song_hides]).values()
            keys = Keys(session, user)
            for track in (*_list_played(session, keys, user, key), *marked, *waiting):
                if keys.fits(key, track):
                    return track
        if not mbid:
            return None
        if sent := [track for track in waiting if track.mbid == mbid]:
            return sent[-1]
        found = catalogue.read_items(session, "song", sorted(find_recording(session, mbid)))
        visible = overlay.select_visible("song", {song.id: song.listeners for song in found})
        played = set(read_played(session, "song", user) if len(visible) > 1 else ())
        best = sorted(visible, key=lambda song: (song not in played, song))[:1]
        return next(iter(read_songs(session, best).values()), None)

    return graph.live.read_live(read)


def list_feedback(graph: Graph, user: str) -> list[Feedback]:
    """By artist and title, with the pending marks."""

    def read(session: Session, pending: Pending) -> list[Feedback]:
        stored, keys = CypherView(session, graph.cache, "song").marks(user), Keys(session, user)
        events = [e.body for e in pending.list_events(["mark"], user) if e.body["song"] is not None]
        ids = {*stored.song_loves, *stored.song_hides, *(item["id"] for item in events)}
        songs = read_songs(session, ids - {None})
        marks: dict[Track, Mark] = {songs[song]: "hide" for song in stored.song_hides}
        marks |= {songs[song]: "love" for song in stored.song_loves}
        mbids = {make_key(t): t.mbid for t in _list_waiting(pending, user) if events and t.mbid}
        for item in events:
            key = make_key(track := to_track(item))
            track = songs.get(item["id"]) or track._replace(mbid=mbids.get(key))
            marks = {
                other: mark
                for other, mark in marks.items()
                if (other != track if other.id and track.id else not keys.fits(key, other))
            }
            if item["mark"]:
                marks[track] = item["mark"]
        found = [Feedback(*pair) for pair in marks.items()]
        return sorted(found, key=lambda one: f"{one.track.artist} {one.track.song}".casefold())

    return read_with_pending(graph.store, read)


def _list_waiting(pending: Pending, user: str) -> Iterator[Track]:
    """The songs of the member's pending listens and marks, each once."""
    events = pending.list_events(["listens", "mark"], user)
    items = (item for event in events for item in event.body.get("listens", [event.body]))
    return (track for track in dict.fromkeys(map(to_track, items)) if track.song is not None)


def _list_played(session: Session, keys: Keys, user: str, key: str) -> list[Track]:
    """The member's stored songs by the artists whom the key may mean."""
    names = catalogue.read_names(session, schema.ARTIST, read_played(session, "artist", user))
    artists = [artist for artist, name in names.items() if keys.fits_artist(key, artist, name)]
    songs = catalogue.read_songs_by(session, artists).keys() & read_played(session, "song", user)
    return [*read_songs(session, sorted(songs)).values()]
