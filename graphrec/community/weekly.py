"""A member's playlist of the week: a preview until the server stores it, and then the same."""

from datetime import date

from graphrec.community.public import PublicGraph
from graphrec.community.viewing import as_seen_by
from graphrec.data.weeks import find_week
from graphrec.errors import DataError, NoGraphError, NotFoundError
from graphrec.results import PlaylistTrack
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store.inbox.members import read_settings
from graphrec.store.inbox.playlists import PlaylistVersion, read_stored


def find_playlist(graph: PublicGraph, member: str, week: date | None = None) -> list[PlaylistTrack]:
    """Their playlist of the week that starts on this Monday, or of this week, with no locations.

    It is empty, with a notice, while there is nothing to offer.
    """
    if not (tracks := list_tracks(graph, member, choose_version(graph, member, week))):
        notice("There is no playlist yet. It needs songs that are new to you and shared with you.")
    return tracks


def choose_version(graph: PublicGraph, member: str, week: date | None = None) -> PlaylistVersion:
    """The week and sliders of the stored playlist, or else the sliders as they are now."""
    inbox, monday = graph.store.inbox, find_week(week).isoformat()
    settings = read_settings(inbox, member)
    return read_stored(inbox, member, monday) or PlaylistVersion(
        monday, settings.beta, settings.discover
    )


def list_tracks(graph: PublicGraph, member: str, version: PlaylistVersion) -> list[PlaylistTrack]:
    """The tracks of one version, as the member may see them."""
    asked = {"date": version.week, "beta": version.beta, "discover": version.discover}
    try:
        with collect_notices():  # they advise the operator
            return as_seen_by(graph, member).playlist_for([member], model=None, **asked)
    except (DataError, NoGraphError, NotFoundError):
        return []
