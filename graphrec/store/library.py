"""What can be played, read from the ledger without Polars."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from graphrec.data.vocabulary import Level
from graphrec.results import LibrarySource, ResultList
from graphrec.runtime.arguments import show_path
from graphrec.runtime.cache import Cache
from graphrec.store.base import Session
from graphrec.store.pages import read_page

SCHEMES = b"http://", b"https://"


class Track(NamedTuple):
    """One playable copy of a song, with its own tags: a file, or a song on a Subsonic server."""

    artist: str
    title: str
    album: str | None
    seconds: int | None
    mbid: str | None  # of the recording
    path: str | None  # absolute. Bytes that are not valid text are escaped as by `os.fsdecode`.
    server: str | None  # its address
    server_id: str | None  # the song's id there


def read_playable(session: Session, cache: Cache, level: Level) -> frozenset[str]:
    """The ids of the artists or songs that have a track, read once a revision."""

    def read() -> frozenset[str]:
        return frozenset(filter(None, *read_columns(session, "tracks", [level])))

    return cache.get(("playable", level), session.state.token, read)


def read_tracks(session: Session, song_ids: Collection[str]) -> dict[str, list[Track]]:
    """The tracks of those of the songs that have any. Files come first."""
    names = ["song", "source", "location", "credit", "title", "album", "seconds", "mbid"]
    found = defaultdict(list)
    for song, source, location, *tags in zip(
        *read_columns(session, "tracks", names, song_ids), strict=True
    ):
        if is_server(source):
            place = [None, source.decode(), location.decode()]
        else:
            place = [os.fsdecode(location), None, None]
        found[song].append(Track(*tags, *place))
    return {song: sorted(rows, key=lambda row: not row.path) for song, rows in found.items()}


def read_sources(session: Session) -> ResultList[LibrarySource]:
    """The library's folders and servers."""
    names = ["source", "artist", "own_song", "own_artist"]
    by_source = defaultdict[bytes, list[tuple[str, ...]]](list)
    for source, artist, *own in zip(*read_columns(session, "tracks", names), strict=True):
        by_source[source] += [(artist, *own)] if artist else []
    sources = ResultList(of=LibrarySource)
    for source, rows in sorted(by_source.items()):
        kind = "subsonic" if is_server(source) else "folder"
        artists = len({row[0] for row in rows})
        known = (sum(not row[column] for row in rows) for column in (1, 2))
        sources.append(LibrarySource(show_path(source), kind, len(rows), artists, *known))
    return sources


def is_server(source: bytes) -> bool:
    """Whether a source of tracks is a server's address, and not a folder's path."""
    return source.startswith(SCHEMES)


def read_columns(
    session: Session, table: str, names: Sequence[str], songs: Collection[str] | None = None
) -> list[list[Any]]:
    """Some columns of one of the ledger's whole tables, perhaps only in the rows of `songs`."""
    if (rows := read_page(session, table, names)) is None:
        return [[] for _ in names]
    if songs is not None:
        import pyarrow as pa  # the door to Arrow

        wanted = set(songs)
        rows = rows.filter(pa.array([song in wanted for song in rows["song"].to_pylist()]))
    return [rows[name].to_pylist() for name in names]
