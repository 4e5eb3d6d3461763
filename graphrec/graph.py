"""The library's face. Each method has a command of the same name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial, wraps
from inspect import isfunction
from numbers import Real
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

from graphrec import models, saving
from graphrec.cluster import on_cluster
from graphrec.data.vocabulary import LEVELS
from graphrec.errors import NotBuiltError, SettingError
from graphrec.models import DEFAULT_MODEL, Model, ModelLike, Query
from graphrec.models.query import as_length
from graphrec.models.visibility import Visibility
from graphrec.playlists.tracks import find_tracks
from graphrec.recommend import exploring, groups, regions, songs
from graphrec.recommend.live import LiveReader
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.marks import Mark, list_marked
from graphrec.recommend.regions import Region, Typical, Whereabouts
from graphrec.recommend.serving import Recommender
from graphrec.results import (
    CheckReport,
    Community,
    Invitation,
    LibrarySource,
    LoadReport,
    MarkedItem,
    Match,
    MatchReport,
    MemberStatus,
    Person,
    PlaylistReport,
    PlaylistTrack,
    Recommendation,
    ResultList,
    ScanReport,
    SimilarItem,
    Stats,
    UnmatchedArtist,
)
from graphrec.runtime.arguments import as_flag, as_moment, as_path, as_text, as_texts, check_methods
from graphrec.runtime.cache import Cache
from graphrec.runtime.overwriting import check_target
from graphrec.runtime.progress import skip_repeated_notices
from graphrec.store import builds, checking, library, open_store, stats
from graphrec.store.base import Session
from graphrec.store.catalogue import Kind, read_entries
from graphrec.store.inbox.erasing import find_work
from graphrec.store.inbox.roster import list_members
from graphrec.store.songs import has_song_crowd
from graphrec.store.state import State

if TYPE_CHECKING:
    from pathlib import Path

    import networkx as nx
    import polars as pl

    from graphrec.data.tables import Listening
    from graphrec.ingest.readers import Source
    from graphrec.playlists.delivering import Delivery, Remember
    from graphrec.writes import Writes

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Since = str | date | timedelta | None
_NEVER_FOLD = ("close", "check", "forget")


def _fold_first(cls: type[T]) -> type[T]:
    """Make a writable graph's methods cover the inbox, by folding it as each of them starts."""

    def wrap(method: Callable) -> Callable:
        @wraps(method)
        def call(graph: Graph, /, *arguments: Any, **options: Any) -> Any:
            if not (graph.read_only or options.get("dry_run")) and graph._has_pending():
                graph._writes().fold()
            return method(graph, *arguments, **options)

        return call

    for name, method in list(vars(cls).items()):
        if isfunction(method) and not name.startswith("_") and name not in _NEVER_FOLD:
            setattr(cls, name, wrap(method))
    return cls


@check_methods
@_fold_first
class Graph:
    """One graph, in either store. Threads may share it. Get one from `graphrec.open`.

    A `model` is a spec such as "user:q=2", a subclass of `graphrec.models.Model` or an instance.
    """

    _names_strangers = True

    def __init__(self, db: PathLike | None = None, *, read_only: bool = False) -> None:
        if db is not None:
            as_path(db, "db")
        self.store = open_store(db)
        self.read_only = as_flag(read_only, "read_only")
        self.cache = Cache()
        self.viewer: str | None = None  # the member to whom answers are limited

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<graph at {self.store.name}>"

    @property
    def live(self) -> LiveReader:
        """The store with the inbox laid over it, as the viewer may see it."""
        return LiveReader(self.store, self.cache, self.viewer)

    def close(self) -> None:
        """Let go of the file or the connections. The next call opens them again."""
        self.cache.clear()
        self.store.close()

    def load(
        self,
        *sources: Source | list[Source],
        user: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        timezone: str | None = None,
        user_case: Literal["merge", "keep"] | None = None,
        prefix: str | None = None,
        counts: Literal["add", "replace"] | None = None,
        listeners: int | None = None,
        strict: bool = False,
        dry_run: bool = False,
    ) -> LoadReport:
        """Add files, folders, archives, and pandas or Polars frames, and report on their rows.

        A load that would lower a stored count is refused, unless `counts` says that the files hold
        a new period ("add") or new totals ("replace"). ListenBrainz dumps bring their most active
        listeners, until the graph has `listeners` of them.
        """
        if not (counts is None or (isinstance(counts, str) and counts in ("add", "replace"))):
            raise SettingError(f"--counts must be add or replace, not {counts!r}.")
        prefix = None if prefix is None else as_text(prefix, "prefix")
        user = as_text(user, "user") if isinstance(user, str) else user
        options = {"user": user, "columns": columns, "encoding": encoding, "strict": strict}
        options |= {"date_order": date_order, "timezone": timezone, "user_case": user_case}
        self.store.exists()  # a wrong password is told before a long read
        writes = self._writes(dry_run)
        listed = [s for each in sources for s in (each if isinstance(each, list) else [each])]
        return writes.load(listed, options, prefix, counts, dry_run, listeners)

    def pull(
        self,
        service: Literal["lastfm", "listenbrainz"],
        name: str,
        *,
        user: str | None = None,
        friends: bool = False,
        everything: bool = False,
    ) -> LoadReport:
        """Fetch the public history of the account `name`: only what is new, unless `everything`.

        It goes to `user`, or else to a user of that name. With `friends`, so do their friends'.
        """
        user = None if user is None else as_text(user, "user")
        names = as_text(service, "service"), as_text(name, "name")
        return self._writes().pull(*names, user, friends, everything)

    def add(self, listening: Listening) -> LoadReport:
        """Add tables as `listening()` gives them, in the way that `load` adds a backup."""
        return self._writes().add(listening)

    def library_scan(self, folder: PathLike, *, prune: bool = False) -> ScanReport:
        """Add a folder's audio files to the library, or bring them up to date.

        Tracks in a subfolder that is unreadable or not mounted stay, unless `prune`.
        """
        if folder == "":  # as from a variable that is not set. It would be the working directory.
            raise SettingError("The folder's name is empty.")
        return self._writes().library.scan(as_path(folder, "folder"), prune)

    def library_subsonic(self, url: str) -> ScanReport:
        """Do the same for a server's songs, with SUBSONIC_USERNAME and SUBSONIC_PASSWORD."""
        return self._writes().library.list_server(as_text(url, "url"))

    def library_list(self) -> ResultList[LibrarySource]:
        """The library's folders and servers."""
        return self.store.read(library.read_sources)

    def library_matches(self, *, apply: bool = False) -> ResultList[UnmatchedArtist]:
        """The library's artists whom nobody has heard, but who may go by another name.

        `apply` merges the sure ones for good, and returns those.
        """
        from graphrec.recommend.matches import read_library_matches  # the door to Polars

        if apply:
            return ResultList(self._writes().editor.merge_matches(None), of=UnmatchedArtist)
        return self.store.read(read_library_matches)

    def library_remove(self, source: PathLike) -> int:
        """Take a folder or a server out of the library, and return how many tracks it had."""
        as_path(source, "source")
        return self._writes().library.remove(os.fspath(source))

    def listening(self) -> Listening:
        """All that the graph knows, as tables."""
        return self._read_tables()[0]

    def stats(self) -> Stats:
        """What the graph holds, and how far behind each model is."""
        if self.read_only and self._has_pending():
            from graphrec.writes.previewing import count_contents  # the door to Polars

            return count_contents(self.store)
        return self.store.read(stats.read_stats, unfinished_ok=True)

    def check(self) -> CheckReport:
        """Read the whole graph, and tell whether it is as it was written."""
        return checking.check(self.store)

    def build(
        self,
        *specs: ModelLike,
        level: str | None = None,
        scheduler: str | None = None,
        refresh: bool = False,
    ) -> None:
        """Fit and store these models: with none, the default and all that were built before.

        With `refresh`, `auto` keeps its ranker and edges while under a tenth of the data is new.
        """
        wanted = [models.resolve(spec) for spec in specs]
        self._writes().build(wanted, level, scheduler, as_flag(refresh, "refresh"))

    def model(self, spec: ModelLike, level: str | None = None) -> Model:
        """The model that `spec` stands for here, tuned settings included."""
        state = self.store.state()
        chosen = builds.choose_level(state, level)
        return builds.resolve_settings(models.resolve(spec), state, chosen, as_built=False)

    def remember(self, model: ModelLike, level: str | None = None) -> None:
        """Make these settings what the model's bare name stands for."""
        chosen = builds.choose_level(self.store.state(), level)
        self._writes().remember(models.resolve(model), chosen)

    def recommend(
        self,
        user: str | Iterable[str] | None = None,
        *,
        like: Iterable[str] = (),
        unlike: Iterable[str] = (),
        tag: Iterable[str] = (),
        not_tag: Iterable[str] = (),
        since: Since = None,
        in_library: bool = False,
        near: tuple[float, float] | None = None,
        country: str | None = None,
        model: ModelLike = DEFAULT_MODEL,
        n: int = 10,
        beta: float = 0.0,
        discover: float = 0.0,
        level: str | None = None,
        fallback: bool = True,
    ) -> ResultList[Recommendation]:
        """A list for a stored user, a blend for several, or one for a newcomer's likes and place.

        `like` counts as much as a user's history, and `unlike` pushes down what is close. An item
        needs one `tag` and no `not_tag`. Taste comes from listens `since` a date, or "30d" ago.
        """
        users = groups.as_members(user)
        query = Query(
            like=as_texts(like, "like"),
            **_as_steering(unlike, tag, not_tag, since, in_library),
            near=None if near is None else _as_point(near),
            country=None if country is None else as_text(country, "country"),
            level=level,
            n=n,
            beta=beta,
            discover=discover,
            fallback=fallback,
            name_strangers=self._names_strangers,
        )
        placed = near is not None or country is not None
        if not (users or query.like or query.tag or placed):
            raise SettingError(
                "Give either a user, or any of --like, --near and --country, or --tag."
            )
        if users and placed:
            raise SettingError("Give either a user, or a newcomer's --near and --country.")
        if not users and since is not None:
            raise SettingError("--since needs a user: a newcomer has no listens.")
        wanted = models.resolve(model)
        wanted.check(query)
        return self._recommend(wanted, users, query)

    @overload
    def recommend_all(self, out: None = None, **options: Any) -> pl.DataFrame: ...

    @overload
    def recommend_all(self, out: PathLike, **options: Any) -> None: ...

    def recommend_all(  # type: ignore[misc]
        self,
        out: PathLike | None = None,
        *,
        unlike: Iterable[str] = (),
        tag: Iterable[str] = (),
        not_tag: Iterable[str] = (),
        since: Since = None,
        in_library: bool = False,
        model: ModelLike = DEFAULT_MODEL,
        n: int = 10,
        beta: float = 0.0,
        discover: float = 0.0,
        level: str | None = None,
        fallback: bool = True,
        force: bool = False,
        scheduler: str | None = None,
    ) -> pl.DataFrame | None:
        """Every user's list: as a frame with all reasons, or written to a CSV or Parquet file.

        The file names no strangers. It replaces an earlier list, and another file only by `force`.
        """
        from graphrec.recommend.batches import recommend_each, to_frame

        steering = _as_steering(unlike, tag, not_tag, since, in_library)
        query = Query(level=level, n=n, beta=beta, discover=discover, fallback=fallback, **steering)
        query = replace(query, name_strangers=out is None)
        wanted = models.resolve(model)
        wanted.check(query)
        if out is not None:
            out = as_path(out, "out")
            saving.check_suffix(out, ".csv", ".parquet")
            check_target(out, saving.LIST, force)
        lists: Iterable[tuple[str, Sequence[Recommendation]]]
        if level == "song" and not self.store.read(has_song_crowd):
            users = self.store.read(lambda session: read_entries(session, "user"))
            lists = [(user.id, ()) for user in sorted(users)]
        else:
            lists = recommend_each(
                *self._answer(wanted, level, Recommender.load_view, query), query
            )
        if level == "song":
            lists = songs.complete_lists(lists, partial(self._recommend, wanted), query)
        with on_cluster(scheduler):
            if out is None:
                return to_frame(lists)
            saving.save_lists(lists, out, force)
        return None

    def playlist(
        self, users: str | Iterable[str], *, push: bool = False, **options: Any
    ) -> ResultList[PlaylistTrack]:
        """The week's playlist of a user, or a blend of several. The graph remembers it.

        It takes the steering, `model`, `beta` and `discover` of `recommend`, `n`, and a `date` in
        the week. `out` and `force` save it, and `push`, `server` and `public` send it to a server.
        """
        if not (names := groups.as_members(users)):
            raise SettingError("Name a user, or several for a blend, or give --all.")
        return self._plan_delivery(push=push, **options).deliver(names)

    def playlist_all(
        self, users: Iterable[str] = (), *, push: bool | None = None, **options: Any
    ) -> ResultList[PlaylistReport]:
        """`playlist` for each of these users, or for everyone. A failure is reported, not raised.

        `out` is a folder. Without one, they are pushed by default if the library has a server.
        """
        if push is not None:
            push = as_flag(push, "push")
        elif options.get("out") is not None:
            push = False
        return self._plan_delivery(push=push, **options).deliver_all(as_texts(users, "user"))

    def tracks(self, songs: Sequence[Recommendation]) -> ResultList[PlaylistTrack]:
        """A list of songs with their files and MBIDs, which `save_list` needs for a playlist."""
        saving.check_list(songs, "tracks")
        return self.store.read(lambda session: find_tracks(session, songs))

    def similar(
        self,
        kind: Kind,
        key: str,
        *,
        model: ModelLike | None = None,
        n: int = 10,
        level: str | None = None,
    ) -> ResultList[Match] | ResultList[SimilarItem]:
        """The users, artists or songs most like one. An artist or song may be given by name."""
        _check_kind(kind)
        n = as_length(n)
        key = as_text(key, f"The {kind}")
        if kind == "user":
            wanted = self._choose_comparer(model, "user", level)
            return self._answer(wanted, level, Recommender.similar_users, key, n)
        wanted = self._choose_comparer(model, "item", kind)
        return self._answer(wanted, kind, Recommender.similar_items, key, n)

    def search(self, kind: Kind, text: str, n: int = 10) -> ResultList[Match]:
        """Users, artists or songs by a part of their name. The score is their listeners."""
        _check_kind(kind)
        n = as_length(n)
        text = as_text(text, "text")
        return self.live.read(lambda session: Lookup(session, self.cache).search(kind, text, n))

    def people(self, user: str, *, n: int = 10, level: str | None = None) -> ResultList[Person]:
        """Suggested friends, by shared taste and mutual friends."""
        n = as_length(n)
        user = as_text(user, "user")
        wanted = self._choose_comparer(None, "user", level)
        return self._answer(wanted, level, Recommender.suggest_friends, user, n)

    def communities(self, *, n: int = 20, level: str | None = None) -> ResultList[Community]:
        """The largest communities of friends, named by their typical artists."""
        from graphrec.recommend.communities import find_communities

        n = as_length(n)
        chosen = builds.choose_level(self.store.state(), level)
        return find_communities(self.listening(), chosen, n)

    def regions(self) -> ResultList[Region]:
        """The continents, countries and states where people listen."""
        return ResultList(self._read(regions.find_regions).values(), of=Region)

    def whereabouts(self, user: str) -> Whereabouts:
        """The regions and the exact points where a user listens."""
        return self._read(regions.find_whereabouts, as_text(user, "user"))

    def typical(self, region: str, *, n: int = 10, level: str | None = None) -> ResultList[Typical]:
        """What a region, such as "DE" or "DE/Bavaria", hears more than others do."""
        n = as_length(n)
        return self._read(regions.find_typical, as_text(region, "region"), level, n)

    def cypher(self, text: str, /, **parameters: Any) -> ResultList[dict[str, Any]]:
        """The records of a read-only query."""
        return ResultList(self.store.query(as_text(text, "The query"), _plain(parameters)))

    def saved_cypher(self, name: str, /, **parameters: Any) -> ResultList[dict[str, Any]]:
        """The records of one of the queries that `graphrec cypher --saved` lists."""
        name = as_text(name, "The query's name")
        return ResultList(exploring.run_saved(self.store, self.cache, name, _plain(parameters)))

    def invite(self, name: str, *, url: str | None = None) -> Invitation:
        """A link that makes a new or stored user a member, or signs a member in again."""
        url = None if url is None else as_text(url, "url")
        return self._writes().invite(as_text(name, "name"), url)

    def members(self) -> ResultList[MemberStatus]:
        """Everybody who was invited and has not left."""
        return ResultList(list_members(self.store.inbox), of=MemberStatus)

    def friend(self, one: str, other: str) -> bool:
        """Make two users friends. Returns whether they were not before."""
        return self._writes().editor.set_friendship(*_as_users(one, other), True)

    def unfriend(self, one: str, other: str) -> bool:
        """End a friendship. Returns whether there was one."""
        return self._writes().editor.set_friendship(*_as_users(one, other), False)

    def hide(self, user: str, artist: str, *, level: str | None = None) -> bool:
        """Never suggest an artist and their songs, or one song. Returns whether that is new.

        The name is tried as an artist's and then as a song's, unless `level` says which it is.
        """
        return self._set_mark("hide", user, artist, level, True)

    def unhide(self, user: str, artist: str, *, level: str | None = None) -> bool:
        """Allow a hidden artist or song again. Returns whether it was hidden."""
        return self._set_mark("hide", user, artist, level, False)

    def hidden(self, user: str) -> ResultList[MarkedItem]:
        """The artists and songs that a user hides."""
        return self._read(list_marked, "hide", as_text(user, "user"))

    def love(self, user: str, item: str, *, level: str | None = None) -> bool:
        """Count an artist or a song as a user's favourite. Returns whether that is new."""
        return self._set_mark("love", user, item, level, True)

    def unlove(self, user: str, item: str, *, level: str | None = None) -> bool:
        """Take a love back. Returns whether there was one."""
        return self._set_mark("love", user, item, level, False)

    def loved(self, user: str) -> ResultList[MarkedItem]:
        """The artists and songs that a user loves."""
        return self._read(list_marked, "love", as_text(user, "user"))

    def merge_artists(self, keep: str, drop: str) -> None:
        """Give all that `drop` has to `keep`, now and in later loads."""
        self._writes().editor.merge_artists(as_text(keep, "keep"), as_text(drop, "drop"))

    def matches(self, user: str, *, apply: bool = False) -> MatchReport:
        """A user's artists whom nobody else has heard, with likely matches.

        `apply` merges the sure ones for good, and reports on the graph as that leaves it.
        """
        from graphrec.recommend.matches import read_matches  # the door to Polars

        user = as_text(user, "user")
        merged = self._writes().editor.merge_matches(user) if apply else []
        return replace(self._read(read_matches, user), merged=merged)

    def forget(self, user: str) -> None:
        """Remove a user and all that was derived from them, and refit every model."""
        self._writes().forget(as_text(user, "user"))

    def unforget(self, user: str) -> bool:
        """Let loads and pulls bring a forgotten user back. Returns whether they were forgotten."""
        return self._writes().editor.unforget(as_text(user, "user"))

    def export(self, folder: PathLike, *, force: bool = False) -> None:
        """Write Parquet tables that `load` reads back to an equal graph.

        It replaces an earlier backup of this graph, and anything else only with `force`.
        """
        from graphrec.store.exporting import export

        path = as_path(folder, "folder")
        export(*self._read_tables(), path, force)

    def to_networkx(self) -> nx.DiGraph:
        """The graph without coordinates, single listens or models."""
        from graphrec.store.graphml import as_networkx, read_elements

        return as_networkx(self.store.read(read_elements))

    def export_graphml(self, path: PathLike, *, force: bool = False) -> Path:
        """Write a .graphml file, and return its path. Any other name is a folder to hold one."""
        from graphrec.store.graphml import read_elements, write_graphml

        return write_graphml(self.store.read(read_elements), as_path(path, "path"), force)

    def _writes(self, dry_run: bool = False) -> Writes:
        from graphrec.writes import Writes  # the door to Polars

        if self.read_only and not dry_run:
            raise SettingError("This graph was opened read-only.")
        return Writes(self.store, self.cache)

    def _has_pending(self) -> bool:
        return find_work(self.store.inbox) is not None

    def _read_tables(self) -> tuple[Listening, State]:
        from graphrec.store.contents import Contents  # the door to Polars

        if self.read_only and self._has_pending():
            from graphrec.writes.previewing import read_listening

            return read_listening(self.store)
        return self.store.read(lambda session: (Contents(session).listening, session.state))

    def _set_mark(self, mark: Mark, user: str, item: str, level: str | None, present: bool) -> bool:
        names = as_text(user, "user"), as_text(item, "The artist or song")
        levels = LEVELS if level is None else [builds.as_level(level)]
        return self._writes().editor.set_mark(mark, *names, list(levels), present)

    def _recommend(
        self, model: Model, users: Sequence[str], query: Query
    ) -> ResultList[Recommendation]:
        make_list = partial(self._score, model, users)
        if query.level == "song":
            return songs.recommend_songs(self.live, self.cache, make_list, users, query)
        return make_list(query)

    def _score(
        self, model: Model, users: Sequence[str], query: Query
    ) -> ResultList[Recommendation]:
        """The model's own list, at a level that has plays."""
        if len(users) > 1:
            return self._answer(model, query.level, Recommender.blend, users, query)
        query = replace(query, user=users[0] if users else None)
        return self._answer(model, query.level, Recommender.recommend, query)

    def _plan_delivery(self, **options: Any) -> Delivery:
        from graphrec.playlists.options import plan_delivery  # the door to Polars and HTTPX

        return plan_delivery(
            self.live, self.cache, self._score, self._default_model, self._remember(), **options
        )

    def _remember(self) -> Remember | None:
        return None if self.read_only else self._writes().remember_playlists

    def _default_model(self, level: str | None) -> Model:
        return models.resolve(DEFAULT_MODEL)

    def _read(self, find: Callable[..., T], *arguments: Any) -> T:
        return self.live.read(lambda session: find(session, self.cache, *arguments))

    def _choose_comparer(self, model: ModelLike | None, name: str, level: str | None) -> Model:
        if model:
            return models.resolve(model)
        return builds.choose_comparer(name, self.live.read(attrgetter("state")), level)

    def _visibility(self, model: Model, session: Session) -> Visibility:
        return model.visibility

    def _answer(
        self, model: Model, level: str | None, method: Callable[..., T | None], *arguments: Any
    ) -> T:
        """Call a method of `Recommender`. If the model has no current build, build it first."""

        def answer(session: Session) -> tuple[Recommender, T | None]:
            visibility = self._visibility(model, session)
            recommender = Recommender(session, self.cache, model, level, visibility, self.read_only)
            return recommender, method(recommender, *arguments)

        told: set[str] = set()
        while True:
            with skip_repeated_notices(told):  # as from a blend's members, or after a build
                recommender, found = self.live.read(answer)
            if found is not None:
                return found
            if self.read_only:
                fault = "was built by other code" if recommender.built else "is not built"
                raise NotBuiltError(
                    f"Model {model.spec} {fault} for {recommender.level}s. "
                    f"Run `graphrec build -m {model.spec} --level {recommender.level}`."
                )
            self._writes().bring_up_to_date(recommender.model, recommender.level)


def _check_kind(kind: Any) -> None:
    if not (isinstance(kind, str) and kind in ("user", "artist", "song")):
        raise SettingError(f"Choose user, artist or song, not {kind!r:.60}.")


def _plain(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """With NumPy's and pandas' values as Python's, since the stores take no others."""
    plain = {key: v.tolist() if hasattr(v, "tolist") else v for key, v in parameters.items()}
    return {key: as_text(v, key) if isinstance(v, str) else v for key, v in plain.items()}


def _as_users(one: Any, other: Any) -> tuple[str, str]:
    return as_text(one, "A user"), as_text(other, "A user")


def _as_steering(unlike: Any, tag: Any, not_tag: Any, since: Since, in_library: bool) -> dict:
    lists = {"unlike": unlike, "tag": tag, "not_tag": not_tag}
    moment = None if since is None else as_moment(since, "--since")
    return {**lists, "since": moment, "in_library": in_library}


def _as_point(near: Any) -> tuple[float, float]:
    point = list(near) if isinstance(near, Iterable) else []
    if len(point) != 2 or not all(isinstance(angle, Real) for angle in point):
        raise SettingError(f"near must be a latitude and a longitude, not {near!r:.60}.")
    return float(point[0]), float(point[1])
