"""The LFM-1b and LFM-2b sets. Of the users' profiles only the country is taken."""

import re
from pathlib import PurePath

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.headers import Matcher
from graphrec.ingest.readers.reading import Load, Reading, UnusableFileError
from graphrec.ingest.readers.text import Head

_1B, _2B = "lfm-1b", "lfm-2b"
_EVENTS_2B = ["user_id", "track_id", "album_id", "timestamp"]
_PROFILES = {
    "user_id country age gender playcount registered_unixtime": _1B,
    "user_id country age gender creation_time": _2B,
}
# Any table might have these headers, so they need the events beside them.
_PLAIN_2B = {
    "user_id track_id count": "listens",
    "track_id artist track": "songs",
    "track_id artist_name track_name": "songs",
    "artist_id artist": "artists",
    "artist_id artist_name": "artists",
}


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is of either set."""
    header = head.header()
    names = " ".join(header)
    if header[0] == "user_id" and {"country", "jazz"} <= set(header):
        raise UnusableFileError(f"{head.file.name} counts each user's genres, not their listens.")
    if origin := _PROFILES.get(names):
        return _read_headed(head, "homes", origin)
    if header == _EVENTS_2B:
        return _read_headed(head, "listens", _2B)
    if names in _PLAIN_2B and load.find_by_header(*_EVENTS_2B):
        return _read_headed(head, _PLAIN_2B[names], _2B)
    return _recognise_headerless(head, load)


def _read_headed(head: Head, table: str, origin: str) -> Reading:
    header = head.header()
    positions = {"user": 0, "country": 1} if table == "homes" else Matcher().match(header)
    rows = cells.read_rows(head.file, positions, header=head.lines[0], width=(len(header),) * 2)
    return Reading(table, origin, rows, origin, tabular=True)  # any table may have this header


def _recognise_headerless(head: Head, load: Load) -> Reading | None:
    # Only their names tell the tracks from the albums, and the artists from the genres.
    name = PurePath(head.file.name).name.lower()
    names: list[str | None]
    if _has_events(head):
        table, names = "listens", ["user", "artist_id", None, "song_id", "time"]
    elif re.search(r"artists?\.", name) and head.has_rows_like(r"\d+\t[^\t]+"):
        table, names = "artists", ["artist_id", "artist"]
    elif re.search(r"tracks\.", name) and head.has_rows_like(r"\d+\t[^\t]+\t\d+"):
        table, names = "songs", ["song_id", "song", "artist_id"]
    else:
        return None
    if not (table == "listens" or _1B in name or load.survey(_has_events)):
        return None
    return Reading(table, _1B, cells.read_rows(head.file, names), _1B)


def _has_events(head: Head) -> bool | None:
    return head.has_rows_like(r"(?:\d+\t){4}1\d{9}") or None
