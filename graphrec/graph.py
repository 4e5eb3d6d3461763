"""The library's face. Each method has a command of the same name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from graphrec import models, saving
from graphrec.data.vocabulary import Level
from graphrec.errors import NotBuiltError, SettingError
from graphrec.models.base import Model
from graphrec.models.query import Query, check_length
from graphrec.recommend import builds as choosing
from graphrec.recommend import regions, serving, social
from graphrec.recommend.lookup import Kind, Lookup
from graphrec.recommend.regions import Region, Typical, Whereabouts
from graphrec.results import (
    CheckReport,
    Community,
    LoadReport,
    Match,
    Person,
    Recommendation,
    Stats,
)
from graphrec.runtime.cache import Cache
from graphrec.runtime.overwriting import replacing
from graphrec.runtime.progress import collected_notices, task
from graphrec.store import open_store
from graphrec.store import stats as counting
from graphrec.store.base import Session, Store
from graphrec.store.queries import query as read_query
from graphrec.store.state import BuildInfo
from graphrec.store.view import CypherView

if TYPE_CHECKING:
    import networkx as nx

    from graphrec.data.tables import Listening
    from graphrec.writes.editing import Editor

T = TypeVar("T")
PathLike = str | os.PathLike[str]


class _NeedsBuild(Exception):
    def __init__(self, model: Model, level: Level) -> None:
        self.model, self.level = model, level


class Graph:
    """One graph, in either store. Threads may share it. Get one from `graphrec.open`."""

    def __init__(self, db: PathLike | None = None, *, read_only: bool = False) -> None:
        self.store = open_store(db)
        self.read_only = read_only
        self.cache = Cache()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cache.clear()
        self.store.close()

    def load(
        self,
        *paths: PathLike,
        user: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        prefix: str | None = None,
        counts: Literal["add", "replace"] | None = None,
        strict: bool = False,
        dry_run: bool = False,
    ) -> LoadReport:
        """Add files, folders and archives, each in whichever format its content shows.

        A load that would lower a stored count is refused, unless `counts` says that the files hold
        a new period ("add") or new totals ("replace").
        """
        if counts not in (None, "add", "replace"):
            raise SettingError(f"--counts must be add or replace, not {counts!r}.")
        store = self.store if dry_run else self._writable
        store.exists()  # a wrong password is told before a long read
        from graphrec.ingest.readers import read
        from graphrec.writes.loading import load

        batch = read(
            list(map(Path, paths)),
            user=user,
            columns=columns,
            encoding=encoding,
            date_order=date_order,
            strict=strict,
        )
        return load(store, batch, prefix, counts, dry_run)

    def add(self, listening: Listening) -> LoadReport:
        """Add tables that are in memory, as `load` adds an export."""
        from graphrec.ingest.readers import Batch
        from graphrec.writes.loading import load

        rows = sum(table.height for table in listening.tables().values())
        return load(self._writable, Batch(backups=[listening], read=rows))

    def listening(self) -> Listening:
        """All that the graph knows, as tables."""
        from graphrec.store.contents import Contents

        return self.store.read(lambda session: Contents(session).listening)

    def stats(self) -> Stats:
        return self.store.read(counting.stats, unfinished_ok=True)

    def check(self) -> CheckReport:
        """Read the whole graph, and tell whether it is as it was written."""
        from graphrec.store.checking import check

        return check(self.store)

    def build(self, *specs: str, level: str | None = None, scheduler: str | None = None) -> None:
        """Fit and store these models: with none, the default and all that were built before."""
        wanted = [models.parse(spec) for spec in specs]
        from graphrec.cluster import on_cluster
        from graphrec.writes.building import build

        with on_cluster(scheduler):
            build(self._writable, wanted, level)

    def model(self, spec: str, level: Level) -> Model:
        """The model that `spec` stands for here, tuned settings included."""
        state = self.store.state()
        return choosing.resolve_settings(models.parse(spec), state, level, as_built=False)

    def remember(self, model: Model, level: Level) -> None:
        """Make these settings what the model's bare name stands for."""
        from graphrec.writes.building import remember

        remember(self._writable, model, level)

    def recommend(
        self,
        user: str | None = None,
        *,
        like: Sequence[str] = (),
        near: tuple[float, float] | None = None,
        country: str | None = None,
        model: str = models.DEFAULT_MODEL,
        n: int = 10,
        beta: float = 0.0,
        discover: float = 0.0,
        level: str | None = None,
        fallback: bool = True,
    ) -> list[Recommendation]:
        """A list for a stored user, or for a newcomer's likes and place."""
        like = [like] if isinstance(like, str) else like
        if (user is None) != bool(like or near is not None or country is not None):
            raise SettingError("Give either a user, or any of --like, --near and --country.")
        query, wanted = Query(beta=beta, discover=discover, fallback=fallback), models.parse(model)
        wanted.check(query)
        check_length(n)

        def prepare(view: CypherView, lookup: Lookup, model: Model) -> Callable[[], Any]:
            if user is None:
                profile = serving.newcomer_profile(view, lookup, model, like, near, country)
            else:
                profile = serving.stored_profile(view, lookup, str(user))
            return lambda: serving.recommendations(view, model, profile, n, query)

        return self._served(wanted, level, prepare)

    def recommend_all(
        self,
        out: PathLike,
        *,
        model: str = models.DEFAULT_MODEL,
        n: int = 10,
        beta: float = 0.0,
        discover: float = 0.0,
        level: str | None = None,
        force: bool = False,
    ) -> None:
        """Write every user's list to a CSV or Parquet file, naming no strangers.

        It replaces an earlier list, and any other file only with `force`.
        """
        query, wanted = Query(beta=beta, discover=discover), models.parse(model)
        wanted.check(query)
        check_length(n)
        saving.check_suffix(Path(out), ".csv", ".parquet")

        def lists(view: CypherView, lookup: Lookup, model: Model) -> Iterator[tuple[str, Any]]:
            users = sorted(user for (user,) in view.session.rows(read_query("read/user_ids")))
            with task("Recommending", len(users)) as advance, collected_notices():
                for user in users:
                    profile = serving.stored_profile(view, lookup, user)
                    yield user, serving.recommendations(view, model, profile, n, query)
                    advance(1)

        with replacing(Path(out), saving.LIST, force) as draft:
            self._served(wanted, level, lambda *at: lambda: saving.write_lists(draft, lists(*at)))

    def similar(
        self,
        kind: Kind,
        key: str,
        *,
        model: str | None = None,
        n: int = 10,
        level: str | None = None,
    ) -> list[Match]:
        """The users, artists or songs most like one. An artist or song may be given by name."""
        check_length(n)
        if kind not in ("user", "artist", "song"):
            raise SettingError(f"Choose user, artist or song, not {kind!r}.")

        def prepare(view: CypherView, lookup: Lookup, model: Model) -> Callable[[], list[Match]]:
            if kind == "user":
                profile = serving.stored_profile(view, lookup, str(key))
                return lambda: serving.best_matches(
                    serving.similar_users(view, model, profile), n, None
                )
            item = lookup.item(kind, str(key), prefer="id")
            return lambda: serving.best_matches(serving.similar_items(view, model, item), n, view)

        wanted = models.parse(model or ("user" if kind == "user" else "item"))
        return self._served(wanted, level if kind == "user" else kind, prepare)

    def search(self, kind: Kind, text: str, n: int = 10) -> list[Match]:
        """Users, artists or songs by a part of their name. The score is their listeners."""
        check_length(n)
        return self.store.read(lambda session: Lookup(session, self.cache).search(kind, text, n))

    def people(self, user: str, *, n: int = 10, level: str | None = None) -> list[Person]:
        """Suggested friends, by shared taste and mutual friends."""
        check_length(n)

        def prepare(view: CypherView, lookup: Lookup, model: Model) -> Callable[[], list[Person]]:
            profile = serving.stored_profile(view, lookup, str(user))
            return lambda: social.people(
                view, profile, serving.similar_users(view, model, profile), n
            )

        return self._served(models.parse("user"), level, prepare)

    def communities(self, *, n: int = 20, level: str | None = None) -> list[Community]:
        """The largest communities of friends, named by their typical artists."""
        check_length(n)
        chosen = self.store.read(lambda session: choosing.level_of(session.state, level))
        return social.communities(self.listening(), chosen, n)

    def regions(self) -> list[Region]:
        """The continents, countries and states where people listen."""
        return list(self.store.read(lambda session: regions.by_id(session, self.cache)).values())

    def whereabouts(self, user: str) -> Whereabouts:
        """The regions and the exact points where a user listens."""
        return self.store.read(lambda session: regions.whereabouts(session, self.cache, str(user)))

    def typical(self, region: str, *, n: int = 10, level: str | None = None) -> list[Typical]:
        """What a region, such as "DE" or "DE/Bavaria", hears more than others do."""
        check_length(n)
        return self.store.read(
            lambda session: regions.typical(
                session, self.cache, region, choosing.level_of(session.state, level), n
            )
        )

    def cypher(self, text: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run a read-only query."""
        return self.store.query(text, parameters)

    def saved_cypher(self, name: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run one of the queries that `graphrec cypher --saved` lists."""
        from graphrec.recommend.exploring import run_saved

        return run_saved(self.store, self.cache, name, parameters)

    def friend(self, one: str, other: str) -> bool:
        """Like `unfriend`, `hide` and `unhide`, it returns whether anything changed."""
        return self._editor.set_friendship(one, other, True)

    def unfriend(self, one: str, other: str) -> bool:
        return self._editor.set_friendship(one, other, False)

    def hide(self, user: str, artist: str) -> bool:
        """Never suggest this artist, or their songs, to this user."""
        return self._editor.set_hidden(user, artist, True)

    def unhide(self, user: str, artist: str) -> bool:
        return self._editor.set_hidden(user, artist, False)

    def merge_artists(self, keep: str, drop: str) -> None:
        """Give all that `drop` has to `keep`, now and in later loads."""
        self._editor.merge_artists(keep, drop)

    def forget(self, user: str) -> None:
        """Remove a user and all that was derived from them, and refit every model."""
        self._editor.forget(user)

    def export(self, folder: PathLike, *, force: bool = False) -> None:
        """Write Parquet tables that `load` reads back to an equal graph.

        It replaces an earlier backup of this graph, and anything else only with `force`.
        """
        from graphrec.store.exporting import export

        export(self.store, Path(folder), force)

    def to_networkx(self) -> nx.DiGraph:
        from graphrec.store.graphml import as_networkx

        return self.store.read(as_networkx)

    def export_graphml(self, path: PathLike, *, force: bool = False) -> Path:
        """Write a .graphml file, and return its path. Any other name is a folder to hold one."""
        from graphrec.store.graphml import write_graphml

        return write_graphml(self.to_networkx(), Path(path), force)

    @property
    def _writable(self) -> Store:
        if self.read_only:
            raise SettingError("This graph was opened read-only.")
        return self.store

    @property
    def _editor(self) -> Editor:
        from graphrec.writes.editing import Editor

        return Editor(self._writable, self.cache)

    def _view(self, session: Session, level: Level, built: BuildInfo | None) -> CypherView:
        return CypherView(session, level, built, self.cache)

    def _served(
        self,
        wanted: Model,
        level: str | None,
        prepare: Callable[[CypherView, Lookup, Model], Callable[[], T]],
    ) -> T:
        """`prepare` checks the request and returns its work, so no mistake waits for a build."""

        def job(session: Session) -> T:
            state = session.state
            chosen = choosing.level_of(state, level)
            model = choosing.resolve_settings(wanted, state, chosen, as_built=True)
            built = choosing.build_for(model, state, chosen)
            view = self._view(session, chosen, built)
            work = prepare(view, Lookup(session, self.cache), model)
            usable = built is not None if self.read_only else choosing.is_current(built, state)
            if not usable and model.name != "popular":
                raise _NeedsBuild(model, chosen)
            return work()

        while True:
            try:
                return self.store.read(job)
            except _NeedsBuild as needed:
                model, chosen = needed.model, needed.level
            if self.read_only:
                raise NotBuiltError(
                    f"Model {wanted.spec} is not built for {chosen}s. "
                    f"Run `graphrec build -m {wanted.spec} --level {chosen}`."
                )
            from graphrec.writes.building import bring_up_to_date

            bring_up_to_date(self.store, model, chosen)
