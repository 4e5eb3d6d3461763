"""ListenBrainz exports: a zip of JSON Lines by month, or the older single array."""

from pathlib import PurePath

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import COMPANION, Load, Reading
from graphrec.ingest.readers.records import Record, at
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    if not records.has_keys(head, "listened_at", "track_metadata"):
        return COMPANION if _account(head) else None
    owner = load.nearest(head.file, _account)
    return Reading("listens", "listenbrainz", records.frames(head, _listen), owner=owner)


def _account(head: Head) -> str | None:
    is_account = PurePath(head.file.name).name == "user.json"
    return records.first_value(head, "username") if is_account else None


def _listen(record: Record) -> Record:
    track = record.get("track_metadata")
    # A play counts once, so a joint credit goes to the artist who is named first.
    first = at(track, "mbid_mapping", "artists", 0)
    name, mbid = at(first, "artist_credit_name"), at(first, "artist_mbid")
    if not name:
        name = at(track, "artist_name")
        mbids = at(track, "mbid_mapping", "artist_mbids")
        mbids = mbids or at(track, "additional_info", "artist_mbids")
        mbid = at(mbids, 0) if at(mbids, 1) is None else None
    return {
        "artist": name,
        "artist_mbid": mbid,
        "song": at(track, "track_name"),
        "time": record.get("listened_at"),
        "owner": record.get("user_name"),
    }
