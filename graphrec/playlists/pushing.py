"""Putting a playlist on a Subsonic server, in the place of our last one and of no other."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from graphrec.errors import DataError, GraphrecError, InputError, ServiceError, SettingError
from graphrec.playlists.subsonic import Login, RefusalError, Subsonic, read_login
from graphrec.runtime.progress import notice

_NOT_FOUND = 70


@dataclass(frozen=True)
class Accounts:
    """Whose playlist goes to which account: a listener's own, or else the shared one."""

    own: Mapping[str, Login]
    shared: Login | None = None

    @classmethod
    def from_environment(cls) -> Self:
        """Those in the file that SUBSONIC_LOGINS names, and the one of `read_login`."""
        if not (path := os.environ.get("SUBSONIC_LOGINS")):
            return cls({}, read_login())
        own = _read_logins(Path(path))
        with suppress(SettingError):
            return cls(own, read_login())
        return cls(own)

    def choose(self, users: Sequence[str]) -> dict[Login, str]:
        """These users' accounts, each with where it is set. Raises `SettingError` for none."""
        logins = {self.own[u]: f"that of {u!r} in SUBSONIC_LOGINS" for u in users if u in self.own}
        if self.shared and any(user not in self.own for user in users):
            logins[self.shared] = "that in SUBSONIC_USERNAME and SUBSONIC_PASSWORD"
        if not logins:
            raise SettingError(
                f"There is no login for {', '.join(map(repr, users))}. Add one to the file in "
                "SUBSONIC_LOGINS, or set SUBSONIC_USERNAME and SUBSONIC_PASSWORD."
            )
        return logins

    def visit(self, url: str, users: Sequence[str], job: Callable[[Subsonic], object]) -> list[str]:
        """Do a job in each of these users' accounts, and return the failures, unless all fail."""
        failures, logins = [], self.choose(users)
        for login, origin in logins.items():
            try:
                with Subsonic(url, login) as server:
                    job(server)
            except RefusalError as error:
                failures.append(f"{error} The login is {origin}.")
            except GraphrecError as error:
                failures.append(str(error))
        if len(failures) == len(logins):
            raise ServiceError(" ".join(dict.fromkeys(failures)))
        return failures


def push(
    server: Subsonic, name: str, users: Sequence[str], songs: Sequence[str], public: bool
) -> None:
    """Make these songs, given by the server's ids, the playlist of `users` in this account.

    It is ours only while it has our name, and a comment with a checksum of its own id and users.
    So a namesake or a copy is left alone, as is one that was renamed in order to keep it.
    """
    if not (kept := [song for song in songs if _has_song(server, song)]):
        raise DataError("The server has none of the songs. Run `graphrec library subsonic` again.")
    if lost := len(songs) - len(kept):
        notice(f"The server no longer has {lost} of the songs. Run `graphrec library subsonic`.")
    # No call both makes and marks a playlist. A draft's name marks it, should we stop in between.
    draft = f"graphrec draft {_checksum(users)}"
    if not (key := _find_ours(server, name, draft, users)):
        server.call("createPlaylist", name=draft)
        if not (key := _find_ours(server, name, draft, users)):
            raise ServiceError(f"The server at {server.url} did not keep the new playlist.")
    server.call("createPlaylist", playlistId=key, songId=kept)
    comment = f"Made by graphrec, and replaced each time. Rename it to keep it. {_mark(key, users)}"
    shown = {"public": "true"} if public else {}
    server.call("updatePlaylist", playlistId=key, name=name, comment=comment, **shown)


def _find_ours(server: Subsonic, name: str, draft: str, users: Sequence[str]) -> str | None:
    account = server.login.username.casefold()
    for playlist in server.list_records("getPlaylists", "playlists", "playlist"):
        is_marked = _mark(playlist["id"], users) in str(playlist.get("comment"))
        is_ours = playlist.get("name") == draft or (playlist.get("name") == name and is_marked)
        if is_ours and str(playlist.get("owner", account)).casefold() == account:
            return playlist["id"]
    return None


def _has_song(server: Subsonic, song: str) -> bool:
    """For an unknown song, some servers refuse a whole playlist and others say nothing."""
    try:
        server.call("getSong", id=song)
    except RefusalError as error:
        if error.code != _NOT_FOUND:
            raise
        return False
    return True


def _mark(playlist: str, users: Sequence[str]) -> str:
    return f"[{_checksum([playlist, *users])}]"


def _checksum(texts: Sequence[str]) -> str:
    return sha256(json.dumps(texts).encode()).hexdigest()[:16]


def _read_logins(path: Path) -> dict[str, Login]:
    """No message repeats anything from the file, nor its name, which may be a slip of a login."""
    form = 'Write [USER], and under it username = "…" and password = "…".'
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"The file in SUBSONIC_LOGINS cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"The file in SUBSONIC_LOGINS is not TOML in UTF-8. {form}") from None
    logins = {}
    for number, (user, table) in enumerate(tables.items(), 1):
        fields = {"username": user, **table} if isinstance(table, dict) else {}
        if fields.keys() != {"username", "password"} or {*map(type, fields.values())} != {str}:
            raise InputError(
                f"Entry {number} of the file in SUBSONIC_LOGINS is no login. {form} "
                "A USER with a dot or a space needs quotes too."
            )
        logins[user] = Login(**fields)
    return logins
