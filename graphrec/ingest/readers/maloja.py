"""Maloja's export."""

from graphrec.data.json_values import Record, dig, list_texts
from graphrec.ingest.readers import records
from graphrec.ingest.readers.batch import CREDIT_SEPARATOR
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a Maloja export."""
    if not records.has_keys(head, "scrobbles", "track", "artists"):
        return None
    return records.read_listens(head, "maloja", _pick_scrobble)


def _pick_scrobble(record: Record) -> Record:
    track = record.get("track")
    # Maloja sorts artists by name, so only the album may show who leads.
    on_album = list_texts(dig(track, "album", "artists"))
    artists = sorted(list_texts(dig(track, "artists")), key=lambda name: name not in on_album)
    return {
        "artist": dig(artists, 0),
        "credit": CREDIT_SEPARATOR.join(artists) if len(artists) > 1 else None,
        "song": dig(track, "title"),
        "album": dig(track, "album", "albumtitle") or dig(track, "album", "name"),
        "time": record.get("time"),
    }
