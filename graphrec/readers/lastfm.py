"""What the Last.fm exporters write: three kinds of CSV, and the API's pages as JSON."""

import re

from graphrec.readers import cells, headers, records
from graphrec.readers.reading import Load, Reading
from graphrec.readers.records import Record, at
from graphrec.readers.text import Head

_DATE = r"\d\d? [A-Z][a-z]{2} \d{4},? \d\d:\d\d"


def recognise(head: Head, load: Load) -> Reading | None:
    if records.is_json(head):
        if not any(records.has_keys(head, "artist", "name", key) for key in ("uts", "#text")):
            return None
        owner = records.first_value(head, "user")
        return Reading("listens", "lastfm", records.frames(head, _scrobble), owner=owner)
    return _without_header(head) or _with_header(head)


def _without_header(head: Head) -> Reading | None:
    rows = (cells.split(line[:2000], ",") for _, line in head.lines)
    # A header would be the first row of four cells. Rows with no date prove nothing.
    date = next((row[3] for row in rows if len(row) == 4 and row[3]), "")
    if not re.fullmatch(_DATE, date):
        return None
    frames = cells.rows(head.file, ["artist", None, "song", "time"], separator=",", quoted=True)
    return Reading("listens", "lastfm", frames)


def _with_header(head: Head) -> Reading | None:
    header = headers.find(head, {})
    if header is None or not {"artist", "song"} <= header.found.keys() or "user" in header.found:
        return None
    positions = {n: i for n, i in header.found.items() if n in ("artist", "artist_mbid", "song")}
    for position, name in enumerate(header.names):
        if name.lower() == "uts" or name.lower().startswith("date#"):
            width = len(header.names)
            frames = cells.rows(
                head.file,
                positions | {"time": position},
                separator=header.separator,
                quoted=True,
                header=header.line,
                width=(width, width),
            )
            return Reading("listens", "lastfm", frames, owner=name.partition("#")[2] or None)
    return None


def _scrobble(record: Record) -> Record:
    return {
        "artist": at(record, "artist", "#text") or at(record, "artist", "name"),
        "artist_mbid": at(record, "artist", "mbid"),
        "song": record.get("name"),
        "time": at(record, "date", "uts"),
        "skip": "now playing" if at(record, "@attr", "nowplaying") in ("true", True) else None,
    }
