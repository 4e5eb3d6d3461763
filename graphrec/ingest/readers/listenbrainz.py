"""ListenBrainz exports: a zip of JSON Lines by month, or the older single array."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import COMPANION, MBID, Load, Reading
from graphrec.ingest.readers.records import Record, dig, list_texts
from graphrec.ingest.readers.text import Head

_JOIN_PHRASE = re.compile(r"(?i)\s*[,;/]\s*|\s+(?:[&+x×]|and|with|vs\.?|f(?:ea)?t\.?|featuring)\s+")
_find_username = partial(records.find_username, "user.json")


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is part of a ListenBrainz export."""
    if not records.has_keys(head, "listened_at", "track_metadata"):
        return COMPANION if _find_username(head) else None
    plays = records.read_listens(head, "listenbrainz", pick_listen)
    return replace(plays, owner=load.find_nearest(head.file, _find_username))


def pick_listen(record: Record) -> Record:
    """The cells of one listen, as ListenBrainz exports and serves it."""
    track = record.get("track_metadata")
    submitted = dig(track, "additional_info")
    name, mbid = _find_lead_artist(track)
    seconds = dig(submitted, "duration_played") or dig(submitted, "duration")
    milliseconds = str(dig(submitted, "duration_ms") or "").partition(".")[0]
    return {
        "artist": name,
        "artist_mbid": mbid,
        "song": dig(track, "track_name"),
        "song_mbid": dig(track, "mbid_mapping", "recording_mbid")
        or dig(submitted, "recording_mbid"),
        "album": dig(track, "release_name"),
        "seconds": seconds or milliseconds[:-3],
        "time": record.get("listened_at"),
        "owner": record.get("user_name"),
    }


def _find_lead_artist(track: Any) -> tuple[Any, Any]:
    """The name and MBID of the artist who is credited first."""
    mapped, submitted = dig(track, "mbid_mapping"), dig(track, "additional_info")
    if name := dig(mapped, "artists", 0, "artist_credit_name"):
        return name, dig(mapped, "artists", 0, "artist_mbid")
    # Some taggers join several MBIDs into one text.
    given = list_texts(dig(mapped, "artist_mbids") or dig(submitted, "artist_mbids"))
    mbids = list(dict.fromkeys(re.findall(MBID, " ".join(given).lower())))
    if len(names := list_texts(dig(submitted, "artist_names"))) > 1:
        # With fewer MBIDs than names, the first MBID may not be the first artist's.
        return names[0], mbids[0] if len(mbids) == len(names) else None
    name = dig(track, "artist_name")
    if len(mbids) > 1 and isinstance(name, str):
        names = _JOIN_PHRASE.split(name)
        name = names[0] if len(names) == len(mbids) else name
    return name, dig(mbids, 0)
