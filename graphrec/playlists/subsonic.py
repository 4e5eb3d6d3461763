"""A client of the Subsonic API, which Navidrome and other music servers speak.

A login travels only in the body of a POST, so that no log of addresses holds it.
"""

import os
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import md5
from itertools import chain
from typing import Any, NamedTuple, Self

import httpx

from graphrec.errors import ServiceError, SettingError

_PAGE = 500  # the most that the API allows
_NO_TOKENS = {10, 41, 42}  # how servers say that they need the password itself
# The server's own words are never shown, since they may repeat the request.
_FAULTS = {
    40: "the username or password is wrong",
    50: "this account is not allowed to",
    70: "it has no such song or playlist",
}


@dataclass(frozen=True)
class Login:
    """An account on a Subsonic server."""

    username: str
    password: str = field(repr=False)


class RemoteSong(NamedTuple):
    """A song as a server lists it. Text that the server lacks is None."""

    id: str
    artist: str | None
    title: str | None
    album: str | None
    seconds: int | None
    mbid: str | None  # of the recording, unchecked
    genres: tuple[str, ...]
    artists: tuple[str, ...]  # those of the credit, where the server tells them apart


class RefusalError(ServiceError):
    """The server answered with one of the API's error codes."""

    def __init__(self, url: str, method: str, code: int) -> None:
        fault = _FAULTS.get(code, f"error {code}")
        super().__init__(f"The server at {url} refused {method}: {fault}.")
        self.code = code


def read_login() -> Login:
    """The account that the environment names."""
    username, password = (os.environ.get(f"SUBSONIC_{key}") for key in ("USERNAME", "PASSWORD"))
    if not (username and password):
        raise SettingError("Set SUBSONIC_USERNAME and SUBSONIC_PASSWORD to log in to the server.")
    return Login(username, password)


def normalise_url(text: str) -> str:
    """A server's address in the one form that is stored. A refusal never repeats it."""
    if "@" in text or "?" in text.partition("#")[0]:
        raise SettingError(
            "Give the server's address with no login and no `?` part. "
            "The login goes in SUBSONIC_USERNAME and SUBSONIC_PASSWORD."
        )
    try:
        # An address copied from Navidrome's page ends in /app/#/….
        url = httpx.URL(re.sub(r"(/app/?)?#.*", "", text.strip()))
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise SettingError("The server's address must look like http://localhost:4533.")
    return str(url.copy_with(path=url.path.rstrip("/").removesuffix("/rest")))


class Subsonic:
    """One account on one server: by default, the environment's. Failures are `ServiceError`."""

    def __init__(self, url: str, login: Login | None = None, seconds: float = 60) -> None:
        self.url = normalise_url(url)
        self.login = login or read_login()
        self._client = httpx.Client(timeout=seconds)
        self._takes_tokens: bool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def list_songs(self) -> Iterator[RemoteSong]:
        """Every song, once. A listing that breaks off raises, and so never looks complete."""
        everything = {"query": "", "artistCount": 0, "albumCount": 0, "songCount": _PAGE}
        songs = self._turn_pages("search3", "searchResult3", "song", "songOffset", everything)
        if first := next(songs, None):
            songs = chain([first], songs)
        else:  # the first Subsonic and its forks find nothing by an empty query
            order = {"type": "alphabeticalByName", "size": _PAGE}
            albums = self._turn_pages("getAlbumList2", "albumList2", "album", "offset", order)
            songs = chain.from_iterable(
                self.list_records("getAlbum", "album", "song", id=album["id"]) for album in albums
            )
        return (_as_song(song) for song in songs if not song.get("isVideo"))

    def list_records(self, method: str, outer: str, inner: str, **fields: Any) -> list[dict]:
        """The records under two keys of an answer. Servers leave out an empty list."""
        found = self.call(method, **fields).get(outer) or {}
        records = found.get(inner) or [] if isinstance(found, dict) else None
        records = records if isinstance(records, list) else [records]
        if not all(isinstance(record, dict) and "id" in record for record in records):
            raise ServiceError(f"The server at {self.url} gave a malformed answer to {method}.")
        return [{**record, "id": str(record["id"])} for record in records]

    def call(self, method: str, **fields: Any) -> dict[str, Any]:
        """The answer to one of the API's methods. A list repeats its field."""
        if self._takes_tokens is None:
            try:
                self._post("ping", self._sign(with_token=True))
                self._takes_tokens = True
            except RefusalError as error:
                if error.code not in _NO_TOKENS:
                    raise
                self._takes_tokens = False
        return self._post(method, {**self._sign(self._takes_tokens), **fields})

    def _turn_pages(
        self, method: str, outer: str, inner: str, offset_key: str, fields: dict[str, Any]
    ) -> Iterator[dict]:
        seen: set[str] = set()
        offset = 0
        while page := self.list_records(method, outer, inner, **fields, **{offset_key: offset}):
            offset += len(page)
            new = {record["id"]: record for record in page if record["id"] not in seen}
            if not new:
                raise ServiceError(f"The server at {self.url} sent the same {inner}s twice.")
            seen.update(new)
            yield from new.values()

    def _sign(self, with_token: bool) -> dict[str, str]:
        password, salt = os.fsencode(self.login.password), secrets.token_hex(8)
        token = md5(password + salt.encode(), usedforsecurity=False).hexdigest()
        proof = {"t": token, "s": salt} if with_token else {"p": f"enc:{password.hex()}"}
        return {"u": self.login.username, **proof, "v": "1.13.0", "c": "graphrec", "f": "json"}

    def _post(self, method: str, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = self._client.post(f"{self.url}/rest/{method}.view", data=fields)
        except (httpx.HTTPError, UnicodeError) as error:
            fault = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise ServiceError(f"The server at {self.url} cannot be reached ({fault}).") from None
        try:
            body = answer.json()["subsonic-response"]
            if body["status"] == "ok":
                return body
            code = int(body["error"]["code"])
        except (ValueError, TypeError, LookupError, RecursionError):
            advice = " It redirects: give the address that it leads to." * answer.is_redirect
            raise ServiceError(
                f"{self.url} answered {method} with status {answer.status_code}, "
                f"and not as a Subsonic server does.{advice}"
            ) from None
        raise RefusalError(self.url, method, code)


def _as_song(record: dict[str, Any]) -> RemoteSong:
    artist, title, album, mbid, genre = (
        _as_text(record.get(key)) for key in ("artist", "title", "album", "musicBrainzId", "genre")
    )
    duration = record.get("duration")
    seconds = round(duration) if isinstance(duration, int | float) and 0 < duration < 1e9 else None
    genres = _list_names(record.get("genres")) or tuple(filter(None, [genre]))
    artists = _list_names(record.get("artists"))
    return RemoteSong(record["id"], artist, title, album, seconds, mbid, genres, artists)


def _list_names(records: Any) -> tuple[str, ...]:
    listed = records if isinstance(records, list) else []
    names = (_as_text(each.get("name")) for each in listed if isinstance(each, dict))
    return tuple(filter(None, names))


def _as_text(value: Any) -> str | None:
    """Some servers send a title such as 1999 as a number."""
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="replace").decode().strip() or None
