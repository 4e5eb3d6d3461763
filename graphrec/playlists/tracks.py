"""From songs to tracks that a player can find."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from graphrec.data.playlist_files import locate_file, locate_stream
from graphrec.results import PlaylistTrack, Recommendation, ResultList
from graphrec.saving import as_track
from graphrec.store.base import Session
from graphrec.store.library import Track, is_server, read_columns, read_tracks
from graphrec.store.songs import read_mbids

FILES = "files"  # a source of tracks, beside each server's address


def read_songs_by_source(session: Session) -> dict[str, set[str]]:
    """The songs that can be played from files, and from each server."""
    found: dict[str, set[str]] = {}
    for source, song in zip(*read_columns(session, "tracks", ["source", "song"]), strict=True):
        if song:
            found.setdefault(source.decode() if is_server(source) else FILES, set()).add(song)
    return found


def read_server_ids(session: Session, songs: Collection[str], server: str) -> dict[str, str]:
    """The id on this server of each song that it has."""
    return {
        song: track.server_id
        for song, tracks in read_tracks(session, songs).items()
        for track in reversed(tracks)
        if track.server == server and track.server_id
    }


def find_tracks(session: Session, songs: Sequence[Recommendation]) -> ResultList[PlaylistTrack]:
    """These songs, each with its file or else its address on a server, and with its MBID."""
    ids = [song.id for song in songs]
    library, mbids = read_tracks(session, ids), read_mbids(session, ids)
    tracks = ResultList(of=PlaylistTrack)
    for song in songs:
        copies = library.get(song.id, [])
        mbid = next((copy.mbid for copy in copies if copy.mbid), mbids.get(song.id))
        track = replace(as_track(song), mbid=mbid)
        if copy := min(copies, key=_is_missing, default=None):
            location = (
                locate_file(copy.path)
                if copy.path
                else locate_stream(str(copy.server), str(copy.server_id))
            )
            track = replace(track, album=copy.album, seconds=copy.seconds, location=location)
        tracks.append(track)
    return tracks


def _is_missing(copy: Track) -> bool:
    """Whether its file has moved or its disk is away, so that another copy serves better."""
    return bool(copy.path and not os.path.isfile(copy.path))  # noqa: PTH113  # it never raises
