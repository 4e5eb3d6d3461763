"""Sending a member's playlist to their account on the library's server."""

from graphrec.community.public import PublicGraph
from graphrec.community.subsonic import explain_refusal, find_server
from graphrec.community.weekly import find_playlist
from graphrec.data.playlist_files import format_title
from graphrec.errors import DataError, ServiceError
from graphrec.playlists import pushing
from graphrec.playlists.subsonic import Login, Subsonic
from graphrec.playlists.tracks import read_server_ids
from graphrec.store.base import Store
from graphrec.store.inbox import logins


def send_playlist(store: Store, key: str) -> None:
    """Send it, and note for the member how that went. A failure is also raised."""
    if not (to := logins.read_recipient(store.inbox, key)):
        return
    with PublicGraph(store.name) as graph:
        if find_server(graph) != to.server:
            message = "The library's music server has changed. Give your login again."
            logins.record_unsent(store.inbox, key, message)
            raise DataError("A member's login is for a server that is no longer the library's.")
        songs = [track.id for track in find_playlist(graph, to.user)]
        ids = graph.store.read(lambda session: read_server_ids(session, songs, to.server))
    listed = [ids[song] for song in songs if song in ids]
    try:
        with Subsonic(to.server, Login(to.username, to.password)) as server:
            pushing.push(server, format_title([to.user]), [to.user], listed, public=False)
    except ServiceError as error:
        logins.record_unsent(store.inbox, key, explain_refusal(error))
        raise
    except DataError:
        logins.record_unsent(store.inbox, key, "The music server has none of this week's songs.")
        raise
    logins.record_sent(store.inbox, key, to.version)
