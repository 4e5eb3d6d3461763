"""Playlists as the text of M3U8 and JSPF files."""

import json
import os
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode

from graphrec.errors import DataError
from graphrec.results import EXPLANATION, PlaylistTrack
from graphrec.runtime.progress import notice

# What some player or other takes for the end of a line, and bytes that are no text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
JSPF_EXTENSION = "https://musicbrainz.org/doc/jspf#playlist"
_WITHOUT_MBID = "urn:graphrec:without-mbid"
_TRACK_KEYS = {"title", "creator", "album", "duration", "identifier", "location", "annotation"}


def locate_file(path: str) -> str:
    """The absolute path itself or, if a line could not hold it, its URI."""
    return Path(path).as_uri() if _UNSAFE.search(path) or path != path.strip() else path


def locate_stream(server: str, song: str) -> str:
    """The address of a song on a Subsonic server, to which a player must add its own login."""
    return f"{server}/rest/stream.view?{urlencode({'id': song})}"


def to_line(text: str) -> str:
    """The text on one line."""
    return " ".join(_UNSAFE.sub(" ", text).split())


def format_title(users: Sequence[str]) -> str:
    """The name of these users' weekly playlist."""
    return f"Weekly mix for {to_line(', '.join(users))[:150]}".strip()


def format_m3u8(tracks: Sequence[PlaylistTrack], title: str, file: Path) -> str:
    """The tracks that have a file, for a playlist at `file`. It ends in its own checksum."""
    kept = [(track, path) for track in tracks if (path := _find_file(track.location))]
    advice = "An M3U8 needs files: mount the music, and run `graphrec library scan FOLDER`."
    if not kept:
        raise DataError(f"None of the songs has a file. {advice}")
    if lost := len(tracks) - len(kept):
        notice(f"Left out {lost} of {len(tracks)} songs, for which there is no file. {advice}")
    lines = ["#EXTM3U", f"#PLAYLIST:{to_line(title)}"]
    for track, path in kept:
        name = f"{track.artist} - {track.name}" if track.artist else track.name
        lines += f"#EXTINF:{track.seconds or -1},{to_line(name)}", _point_to(path, file)
    return _seal("\n".join(lines) + "\n")


def has_m3u8_form(text: str) -> bool:
    """Whether this is just as `format_m3u8` wrote it."""
    return text == _seal(text.rpartition("# sha256 ")[0])


def format_jspf(tracks: Sequence[PlaylistTrack], title: str) -> str:
    """ListenBrainz refuses a whole playlist for one track with no MBID, so those are set apart."""
    listed = [to_jspf(track) for track in tracks if track.mbid]
    apart = [to_jspf(track) for track in tracks if not track.mbid]
    if not listed:
        listed, apart = apart, []
        notice("No song here has a recording MBID, so ListenBrainz cannot import this playlist.")
    elif apart:
        notice(
            f"{len(apart)} of {len(tracks)} songs have no recording MBID, which ListenBrainz "
            "needs. The file keeps them under `extension`, where players do not look."
        )
    extension = {JSPF_EXTENSION: {"public": False}} | ({_WITHOUT_MBID: apart} if apart else {})
    playlist = {"title": title, "creator": "graphrec", "extension": extension, "track": listed}
    return _dump({"playlist": playlist})


def has_jspf_form(text: str) -> bool:
    """Whether we could have written this. Text of another shape raises an error."""
    playlist = json.loads(text)["playlist"]
    return (
        text == _dump({"playlist": playlist})
        and playlist["creator"] == "graphrec"
        and set(playlist) <= {"title", "creator", "extension", "track"}
        and all(
            set(track) <= _TRACK_KEYS and EXPLANATION.match(track["annotation"])
            for track in playlist["track"]
        )
    )


def _find_file(location: str | None) -> Path | None:
    if location and location.startswith("file://"):
        location = unquote(location.removeprefix("file://"), errors="surrogateescape")
    # Unlike Path's, it takes a folder that we may not read for one without the file.
    return Path(location) if location and os.path.isfile(location) else None  # noqa: PTH113


def _point_to(track: Path, file: Path) -> str:
    """Relative where the playlist lies with the music, so that both can move. Else absolute."""
    location, folder = locate_file(str(track)), file.absolute().parent
    near = [each for each in (folder, folder.parent) if each != each.parent]
    # Past a link, players differ on where `..` leads.
    is_plain = location == str(track) and file.absolute() == file.resolve()
    if not (is_plain and any(map(track.is_relative_to, near))):
        return location
    relative = os.path.relpath(track, folder)
    # These would start a comment or an address, or be trimmed.
    return f"./{relative}" if re.match(r"[#\s\ufeff]|[^/]*:", relative) else relative


def _seal(text: str) -> str:
    return f"{text}# sha256 {sha256(text.encode()).hexdigest()}\n"


def to_jspf(track: PlaylistTrack) -> dict[str, Any]:
    """One track of a JSPF playlist."""
    location = track.location
    if location and Path(location).is_absolute():
        location = Path(location).as_uri()
    fields = {
        "title": track.name,
        "creator": track.artist,
        "album": track.album,
        "duration": track.seconds and track.seconds * 1000,
        "identifier": track.mbid and [f"https://musicbrainz.org/recording/{track.mbid}"],
        "location": location and [location],
        "annotation": track.without_strangers().explanation(),
    }
    return {key: value for key, value in fields.items() if value is not None}


def _dump(document: dict[str, Any]) -> str:
    return json.dumps(document, ensure_ascii=False, indent=1)
