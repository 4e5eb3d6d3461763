"""The write path: each job reads the tables, works out the new ones and commits the difference.

A job that merges rows is imported on use. It loads every reader, which a build has no need of.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from graphrec.cluster import on_cluster
from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import SettingError
from graphrec.models import Model
from graphrec.results import Invitation, LoadReport
from graphrec.runtime.cache import Cache
from graphrec.store.base import Store
from graphrec.store.playlists import Playlist
from graphrec.writes import building, refreshing

if TYPE_CHECKING:
    from graphrec.ingest.merging.counts import CountMode
    from graphrec.writes.editing import Editor
    from graphrec.writes.library import Librarian


class Writes:
    """Every change that `Graph` makes, behind one import."""

    def __init__(self, store: Store, cache: Cache) -> None:
        self._store, self._cache = store, cache

    @property
    def editor(self) -> "Editor":
        """What changes friendships, marks and artists."""
        from graphrec.writes.editing import Editor

        return Editor(self._store, self._cache)

    @property
    def library(self) -> "Librarian":
        """What changes the library."""
        from graphrec.writes.library import Librarian  # the door to HTTPX and tinytag

        return Librarian(self._store)

    def load(
        self,
        sources: Sequence[Any],
        read_options: Mapping[str, Any],
        prefix: str | None,
        counts: "CountMode | None",
        dry_run: bool,
        listeners: int | None = None,
    ) -> LoadReport:
        """Read files and frames, and merge their rows into the graph."""
        from graphrec.ingest.readers import read
        from graphrec.writes import loading

        if isinstance(user := read_options.get("user"), str) and not prefix:
            loading.refuse_forgotten(self._store, user.strip())
        crowd = None if listeners is None else loading.bound_crowd(self._store, listeners, prefix)
        batch = read(sources, **read_options, crowd=crowd)
        return loading.load(self._store, batch, prefix, counts, dry_run)

    def pull(
        self, service: str, account: str, user: str | None, friends: bool, everything: bool
    ) -> LoadReport:
        """Fetch what the graph lacks of an account, and of its friends."""
        from graphrec.writes.pulling import pull  # the door to HTTPX

        return pull(self._store, service, account, user, friends, everything)

    def invite(self, name: str, url: str | None) -> Invitation:
        """Make a member, and give them a link."""
        from graphrec.writes.inviting import invite

        return invite(self._store, name, url)

    def add(self, listening: Listening) -> LoadReport:
        """Merge tables into the graph as a backup is merged."""
        from graphrec.ingest.readers import Batch
        from graphrec.writes import loading

        if not isinstance(listening, Listening):
            raise SettingError(
                f"`add` takes the tables of `listening()`, not {type(listening).__name__}. "
                "For a frame or a file, use `load`."
            )
        return loading.load(self._store, Batch(backups=[listening], read=listening.count_rows()))

    def fold(self) -> int:
        """Move what waits in the inbox into the graph."""
        from graphrec.writes.folding import fold

        return fold(self._store)

    def forget(self, user: str) -> None:
        """Remove a user from the graph and the inbox."""
        from graphrec.writes.forgetting import forget

        forget(self._store, self._cache, user)

    def build(
        self, models: Sequence[Model], level: str | None, scheduler: str | None, refresh: bool
    ) -> None:
        """Fit and store models, on a Dask cluster if a scheduler is named."""
        with on_cluster(scheduler):
            (refreshing.refresh if refresh else building.build)(self._store, models, level)

    def bring_up_to_date(self, model: Model, level: Level) -> None:
        """Build a model, unless another writer has just done so."""
        building.bring_up_to_date(self._store, model, level)

    def remember(self, model: Model, level: Level) -> None:
        """Store tuned settings."""
        building.remember(self._store, model, level)

    def remember_playlists(self, playlists: Sequence[Playlist], oldest: date) -> None:
        """Store the playlists that were offered."""
        from graphrec.writes.remembering import remember_playlists

        remember_playlists(self._store, playlists, oldest)
