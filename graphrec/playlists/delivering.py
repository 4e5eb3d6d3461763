"""A request for playlists from start to end: checking, making, remembering and handing over."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from hashlib import sha256
from pathlib import Path

from graphrec import saving
from graphrec.data.playlist_files import format_title
from graphrec.data.weeks import find_week
from graphrec.errors import DataError, GraphrecError, ServiceError, SettingError
from graphrec.playlists import pushing
from graphrec.playlists.subsonic import Subsonic, normalise_url
from graphrec.playlists.tracks import FILES, find_tracks, read_server_ids
from graphrec.playlists.weekly import RECENT, Planner
from graphrec.recommend.songs import ListMakerFor, require_songs
from graphrec.results import PlaylistReport, PlaylistTrack, ResultList
from graphrec.runtime.overwriting import check_target, explain_write_errors
from graphrec.runtime.progress import collect_notices, notice, task
from graphrec.store import schema
from graphrec.store.playlists import Playlist

Remember = Callable[[Sequence[Playlist], date], None]  # with the oldest week to keep


@dataclass(frozen=True)
class Target:
    """Where playlists go: to a file or a folder, to the library's server, to both or to neither."""

    out: Path | None = None
    force: bool = False
    push: bool | None = False  # None: if the library has a server
    server: str | None = None
    public: bool = False


class Delivery:
    """Serves one request. `remember` is None where nothing may be written."""

    def __init__(
        self,
        planner: Planner,
        recommend: ListMakerFor,
        remember: Remember | None,
        target: Target,
    ) -> None:
        self._planner, self._store, self._target = planner, planner.store, target
        self._recommend, self._remember = recommend, remember
        self._sources = self._store.read(planner.read_sources).keys()
        self._server = _choose_server(target, sorted(self._sources - {FILES}))
        self._accounts = pushing.Accounts.from_environment() if self._server else None

    def deliver(self, users: Sequence[str]) -> ResultList[PlaylistTrack]:
        """The playlist of one user, or of a blend. `users` are as `as_members` gives them."""
        out = self._target.out
        playlist = self._planner.find(users, source := self._check(users, out))
        if not playlist.songs:
            self._store_all([playlist := self._make(playlist, source)])
        return self._hand_over(playlist, source, out)

    def deliver_all(self, users: Sequence[str]) -> ResultList[PlaylistReport]:
        """A playlist for each of these users, or for everyone, with one write for them all."""
        self._store.read(require_songs)  # or each user would fail in the same way
        if folder := self._target.out:
            if folder.suffix.lower() in saving.PLAYLIST_SUFFIXES:
                raise SettingError("With --all, --out takes a folder, for a file a user.")
            with explain_write_errors(folder):
                folder.mkdir(mode=0o700, exist_ok=True)
        users = list(dict.fromkeys(users)) or self._list_everyone()
        suffix = ".m3u8" if FILES in self._sources else ".jspf"
        errors: dict[str, str] = {}
        ready, new, tracks = {}, [], {}
        with task("Making playlists", len(users)) as advance:
            for user in users:
                with _failing_alone(user, errors):
                    out = folder and folder / f"{_to_file_name(user)}{suffix}"
                    playlist = self._planner.find([user], source := self._check([user], out))
                    if not playlist.songs:
                        new.append(playlist := self._make(playlist, source))
                    ready[user] = playlist, source, out
                advance(1)
        self._store_all(new)
        if self._target.push is None and not self._server:
            notice("The library has no server to push to. For files, give --out FOLDER.")
        with task("Handing over playlists", len(ready)) as advance:
            for user, delivery in ready.items():
                with _failing_alone(user, errors):
                    tracks[user] = self._hand_over(*delivery)
                advance(1)
        reports = (PlaylistReport(user, tracks.get(user, []), errors.get(user)) for user in users)
        return ResultList(reports, of=PlaylistReport)

    def _list_everyone(self) -> list[str]:
        """All users but a research set's, unless those have a login or there are no others."""
        users = self._store.read(lambda session: session.nodes(schema.USER)).sort("id")
        logins = self._accounts.own if self._accounts else {}
        own = [key for key, of in users.select("id", "origin").rows() if not of or key in logins]
        if own and (others := users.height - len(own)):
            notice(
                f"Passed over the {others:,} users of research sets. To include some, name them: "
                "`graphrec playlist --all USER…`."
            )
        return own or users["id"].to_list()

    def _check(self, users: Sequence[str], out: Path | None) -> str | None:
        """Check the file and logins. Returns the source that must have the songs, if any."""
        source = self._server
        if out:
            if saving.check_suffix(out, *saving.PLAYLIST_SUFFIXES) == ".m3u8":
                if FILES not in self._sources:
                    raise DataError(
                        "An M3U8 needs files: run `graphrec library scan FOLDER`, or write a .jspf."
                    )
                source = source or FILES
            check_target(out, saving.LIST, self._target.force)
        if self._server and self._accounts:
            self._accounts.visit(self._server, users, lambda server: server.call("ping"))
        return source

    def _make(self, empty: Playlist, source: str | None) -> Playlist:
        return self._planner.make(empty, partial(self._recommend, empty.users), source)

    def _store_all(self, playlists: Sequence[Playlist]) -> None:
        if playlists and self._remember:
            # A --date far ahead must not drop the playlists of the weeks just past.
            self._remember(playlists, min(self._planner.week, find_week(None)) - RECENT)

    def _hand_over(
        self, playlist: Playlist, source: str | None, out: Path | None
    ) -> ResultList[PlaylistTrack]:
        # If another process stored this week's first, that one stands.
        songs = self._planner.find(playlist.users, source).songs or playlist.songs
        tracks = self._store.read(lambda session: find_tracks(session, songs))
        name = format_title(playlist.users)
        if out:
            saving.save_playlist(tracks, out, f"{name}, {playlist.week}", self._target.force)
        if self._server and self._accounts:
            self._push(self._server, self._accounts, name, playlist.users, [s.id for s in songs])
        return tracks

    def _push(
        self,
        url: str,
        accounts: pushing.Accounts,
        name: str,
        users: Sequence[str],
        songs: list[str],
    ) -> None:
        ids = self._store.read(lambda session: read_server_ids(session, songs, url))
        if lost := len(songs) - len(ids):
            notice(f"Left out {lost} of {len(songs)} songs, which are not on the server.")
        listed = [ids[song] for song in songs if song in ids]

        def push(server: Subsonic) -> None:
            pushing.push(server, name, users, listed, self._target.public)

        failures = accounts.visit(url, users, push)
        notice(f"Pushed {name!r} to {url}.")
        if failures:
            raise ServiceError(" ".join([*failures, "The blend's other members have it."]))


def _choose_server(target: Target, servers: list[str]) -> str | None:
    if not (target.push or (target.push is None and servers)):
        if target.server is not None or target.public:
            raise SettingError("--server and --public go with --push.")
        return None
    if not servers:
        raise DataError("The library has no server. Run `graphrec library subsonic URL` first.")
    named = servers if target.server is None else [normalise_url(target.server)]
    if len(named) > 1 or named[0] not in servers:
        raise SettingError(f"Give --server, with one of the library's: {', '.join(servers)}.")
    return named[0]


@contextmanager
def _failing_alone(user: str, errors: dict[str, str]) -> Iterator[None]:
    """Record a failure under this user, and say whom each notice is about."""
    with collect_notices() as notices:
        try:
            yield
        except GraphrecError as error:
            errors[user] = str(error)
    for text in notices:
        notice(f"{user}: {text}")


def _to_file_name(user: str) -> str:
    """A name that stays in its folder, and is nobody else's even where case is ignored."""
    plain = re.sub(r"[^\w-]+", "_", user).strip("-")[:40]
    if plain == user and user.isascii() and user == user.lower():
        return user
    return f"{plain}.{sha256(ascii(user).encode()).hexdigest()[:8]}".lstrip(".")
