"""ListenBrainz exports: a zip of JSON Lines by month, or the older single array."""

from pathlib import PurePath

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import COMPANION, Load, Reading
from graphrec.ingest.readers.records import Record, dig
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is part of a ListenBrainz export."""
    if not records.has_keys(head, "listened_at", "track_metadata"):
        return COMPANION if _find_username(head) else None
    owner = load.find_nearest(head.file, _find_username)
    plays = records.read(head, _pick_listen)
    return Reading("listens", "listenbrainz", plays, unit=records.get_unit(head), owner=owner)


def _find_username(head: Head) -> str | None:
    is_account = PurePath(head.file.name).name == "user.json"
    return records.find_value(head, "username") if is_account else None


def _pick_listen(record: Record) -> Record:
    track = record.get("track_metadata")
    # A play counts once, so a joint credit goes to the artist who is named first.
    first = dig(track, "mbid_mapping", "artists", 0)
    name, mbid = dig(first, "artist_credit_name"), dig(first, "artist_mbid")
    if not name:
        name = dig(track, "artist_name")
        mbids = dig(track, "mbid_mapping", "artist_mbids")
        mbids = mbids or dig(track, "additional_info", "artist_mbids")
        mbid = dig(mbids, 0) if dig(mbids, 1) is None else None
    return {
        "artist": name,
        "artist_mbid": mbid,
        "song": dig(track, "track_name"),
        "time": record.get("listened_at"),
        "owner": record.get("user_name"),
    }
