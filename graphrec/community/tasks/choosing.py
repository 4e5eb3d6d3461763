"""Making and storing members' playlists of the week."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from hashlib import sha256

from graphrec.community.public import PublicGraph
from graphrec.community.weekly import choose_version, list_tracks
from graphrec.errors import NotMemberError
from graphrec.playlists.delivering import Remember
from graphrec.playlists.weekly import RECENT
from graphrec.store.base import Store
from graphrec.store.inbox.playlists import PlaylistVersion, record_version
from graphrec.store.playlists import Playlist
from graphrec.writes.remembering import remember_playlists

# With fewer songs that were chosen for them, a member is better served by a preview that grows.
FEWEST_OWN_SONGS = 5


class _Collector(PublicGraph):
    """Sets new playlists aside, so that one write can store those that are worth it."""

    def __init__(self, db: str) -> None:
        super().__init__(db)
        self.collected: list[Playlist] = []

    def _remember(self) -> Remember:
        return lambda playlists, _: self.collected.extend(playlists)


def store_playlists(store: Store, members: Sequence[str], week: date) -> None:
    """Give each of these members their playlist of the week, or else note their preview."""
    versions: dict[str, PlaylistVersion] = {}
    kept, failures, erasures = [], [], store.state().erasures
    with _Collector(store.name) as graph:
        for member in members:
            graph.collected.clear()
            try:
                with suppress(NotMemberError):
                    version = choose_version(graph, member, week)
                    if not (tracks := list_tracks(graph, member, version)):
                        continue
                    own = sum(not track.fallback for track in tracks)
                    if graph.collected and own < FEWEST_OWN_SONGS:
                        songs = ascii([track.id for track in tracks]).encode()
                        version = version._replace(preview=sha256(songs).hexdigest()[:16])
                    else:
                        kept += graph.collected
                    versions[member] = version
            except Exception as error:  # the others still get theirs
                failures.append(error)
    # Their songs and reasons would tell of what was erased meanwhile. The next run chooses anew.
    if kept and not remember_playlists(store, kept, week - RECENT, erasures):
        return
    with store.inbox.writing():
        for member, version in versions.items():
            record_version(store.inbox, member, version)
    if failures:
        raise failures[0]
