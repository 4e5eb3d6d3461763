"""A listen as ListenBrainz takes, serves and exports it."""

import re
from typing import Any

from graphrec.data.json_values import Record, dig, list_texts
from graphrec.data.names import MBID

_JOIN_PHRASE = re.compile(r"(?i)\s*[,;/]\s*|\s+(?:[&+x×]|and|with|vs\.?|f(?:ea)?t\.?|featuring)\s+")
_MBID = re.compile(MBID)


def pick_listen(record: Record) -> Record:
    """The cells of one listen."""
    track = _get_part(record, "track_metadata")
    mapped, submitted = _get_part(track, "mbid_mapping"), _get_part(track, "additional_info")
    name, mbid = _find_lead_artist(track, mapped, submitted)
    return {
        "artist": name,
        "artist_mbid": mbid,
        "song": track.get("track_name"),
        "song_mbid": mapped.get("recording_mbid") or submitted.get("recording_mbid"),
        "album": track.get("release_name"),
        "seconds": _find_seconds(submitted),
        "time": record.get("listened_at"),
        "owner": record.get("user_name"),
    }


def _get_part(record: Record, key: str) -> Record:
    return part if isinstance(part := record.get(key), dict) else {}


def _find_seconds(submitted: Record) -> Any:
    if seconds := submitted.get("duration_played") or submitted.get("duration"):
        return seconds
    digits = str(submitted.get("duration_ms") or "").partition(".")[0]
    are_seconds = len(digits) < 5 and submitted.get("media_player") == "Supysonic"
    return digits if are_seconds else digits[:-3]


def _find_lead_artist(track: Record, mapped: Record, submitted: Record) -> tuple[Any, Any]:
    """The name and MBID of the artist who is credited first."""
    if mapped and (name := dig(mapped, "artists", 0, "artist_credit_name")):
        return name, dig(mapped, "artists", 0, "artist_mbid")
    mbids = _list_mbids(mapped.get("artist_mbids") or submitted.get("artist_mbids"))
    if (credited := submitted.get("artist_names")) and len(names := list_texts(credited)) > 1:
        # With fewer MBIDs than names, the first MBID may not be the first artist's.
        return names[0], mbids[0] if len(mbids) == len(names) else None
    name = track.get("artist_name")
    if len(mbids) > 1 and isinstance(name, str):
        names = _JOIN_PHRASE.split(name)
        name = names[0] if len(names) == len(mbids) else name
    return name, mbids[0] if mbids else None


def _list_mbids(given: Any) -> list[str]:
    """Some taggers join several into one text."""
    if isinstance(given, list) and len(given) == 1:
        given = given[0] if isinstance(given[0], str) else None
    text = given if isinstance(given, str) else given and " ".join(list_texts(given))
    found = _MBID.findall(text.lower()) if text else []
    return found if len(found) < 2 else [*dict.fromkeys(found)]
