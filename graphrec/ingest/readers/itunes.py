"""The library of iTunes or Music, which counts each track's plays: as XML, or exported as text."""

import plistlib
from typing import Any
from xml.parsers.expat import ExpatError

import polars as pl

from graphrec.data.json_values import Record, dig
from graphrec.errors import InputError
from graphrec.ingest.readers import limits, records
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.layout import Layout
from graphrec.ingest.readers.reading import Frames, Load, Reading, add_columns, flag
from graphrec.ingest.readers.text import Head

_NOT_MUSIC = ("Podcast", "Movie", "TV Show", "Audiobook", "iTunesU")
_SPOKEN = r"(?i)^(?:podcast|audiobook|voice memo)s?$"
_BOOK = r"(?i)audible|book"


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a library as XML."""
    if "<plist" not in head.text[:1000] or "<key>Tracks</key>" not in head.text:
        return None
    tracks = dig(_parse(head.file), "Tracks")
    rows = records.to_frame(
        enumerate(tracks.values() if isinstance(tracks, dict) else [], 1), _pick
    )
    return Reading("listens", "itunes", LIBRARY.convert([rows] * bool(rows.height)), unit="record")


def _parse(file: File) -> Any:
    if file.size > limits.XML_BYTES:
        megabytes = limits.XML_BYTES // limits.MB
        raise InputError(f"{file.name} is past the limit of {megabytes:,} MB for a library.")
    try:
        with file.open() as stream:
            return plistlib.load(stream, fmt=plistlib.FMT_XML)
    # plistlib lets the last two through for a faulty date, key or encoding.
    except (ExpatError, ValueError, AttributeError, LookupError) as error:
        raise InputError(f"{file.name}: the XML is damaged or cut short ({error}).") from None


def _pick(track: Record) -> Record:
    is_film = track.get("Has Video") and not track.get("Music Video")
    count = track.get("Play Count")
    return {
        "artist": track.get("Artist") or track.get("Album Artist"),
        "song": track.get("Name"),
        "album": track.get("Album"),
        "plays": str(count) if isinstance(count, int) else count,
        "genre": track.get("Genre"),
        "kind": track.get("Kind"),
        "skip": "not music" if is_film or any(map(track.get, _NOT_MUSIC)) else None,
    }


def _keep_played_music(frames: Frames) -> Frames:
    is_spoken = pl.col("genre").str.contains(_SPOKEN) | pl.col("kind").str.contains(_BOOK)
    skip = pl.coalesce(
        pl.col("^skip$"),
        flag(is_spoken, "not music"),
        flag(pl.col("plays").fill_null("0") == "0", "never played"),
        flag(pl.col("artist").is_null(), "no artist"),
    )
    # Its column Time is a track's length.
    return (frame.drop("time") for frame in add_columns(frames, skip=skip))


LIBRARY = Layout(
    "itunes",
    "an iTunes library",
    [("Plays", "Date Added", "Kind")],
    {"song": "Name", "plays": "Plays", "genre": "Genre", "kind": "Kind"},
    _keep_played_music,
)
