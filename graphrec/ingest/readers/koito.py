"""Koito's export."""

from typing import Any

from graphrec.data.json_values import Record, dig, list_texts
from graphrec.ingest.readers import records
from graphrec.ingest.readers.batch import CREDIT_SEPARATOR
from graphrec.ingest.readers.reading import Load, Reading
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is a Koito export."""
    if not records.has_keys(head, "listened_at", "track", "artists", "aliases"):
        return None
    return records.read_listens(head, "koito", _pick_listen)


def _pick_listen(record: Record) -> Record:
    artists = _put_primary_first(record.get("artists"))
    names, lead = list_texts(list(map(_get_name, artists))), dig(artists, 0)
    is_unsettled = len(names) > 1 and not dig(lead, "is_primary")
    return {
        "artist": _get_name(lead),
        "artist_mbid": None if is_unsettled else dig(lead, "mbid"),
        "credit": CREDIT_SEPARATOR.join(names) if is_unsettled else None,
        "song": _get_name(record.get("track")),
        "song_mbid": dig(record, "track", "mbid"),
        "album": _get_name(record.get("album")),
        "time": record.get("listened_at"),
        "owner": dig(record, records.PAGE, "user"),
    }


def _get_name(entity: Any) -> Any:
    return dig(_put_primary_first(dig(entity, "aliases")), 0, "alias")


def _put_primary_first(values: Any) -> list[Any]:
    listed = values if isinstance(values, list) else []
    return sorted(listed, key=lambda value: not dig(value, "is_primary"))
