"""Maloja's export."""

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.records import Record, at
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    if not records.has_keys(head, "scrobbles", "track", "artists"):
        return None
    return Reading("listens", "maloja", records.frames(head, _scrobble))


def _scrobble(record: Record) -> Record:
    return {
        "artist": at(record, "track", "artists", 0),  # a play counts once
        "song": at(record, "track", "title"),
        "time": record.get("time"),
    }
