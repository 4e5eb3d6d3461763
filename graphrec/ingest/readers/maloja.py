"""Maloja's export."""

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.records import Record, dig
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a Maloja export."""
    if not records.has_keys(head, "scrobbles", "track", "artists"):
        return None
    return Reading(
        "listens", "maloja", records.read(head, _pick_scrobble), unit=records.get_unit(head)
    )


def _pick_scrobble(record: Record) -> Record:
    return {
        "artist": dig(record, "track", "artists", 0),  # a play counts once
        "song": dig(record, "track", "title"),
        "time": record.get("time"),
    }
