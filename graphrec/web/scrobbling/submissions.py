"""A submission's body, as listens that a fold is sure to keep."""

import re
import time
from typing import Any

from fastapi import HTTPException

from graphrec.data.json_values import (
    DECODER,
    JSON_DEPTH,
    UNREADABLE,
    Record,
    check_depth,
    to_cell,
)
from graphrec.data.names import LONGEST_NAME, MBID, NIL_MBID, fits_an_id
from graphrec.data.scrobbles import pick_listen

MOST_LISTENS = {"single": 1, "playing_now": 1, "import": 1000}
EARLIEST = 1_033_430_400  # 2002-10-01, as at ListenBrainz
SECONDS_AHEAD = 3600

_LONGEST_TRACK = 86_400
_SURELY_SHORT = 75  # no character grows to over 33 bytes when it is normalised
_is_mbid = re.compile(MBID).fullmatch


def parse_object(body: bytes) -> Record:
    """A JSON object with its numbers as text, as exports are read. Some players send no type."""
    text = body.decode(errors="replace").removeprefix("\ufeff")
    if len(text) > 1000 or text.count("[") + text.count("{") > JSON_DEPTH:
        check_depth([text], "The body")
    try:
        value = DECODER.decode(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise HTTPException(400, "The body must be a JSON object.")
    return value


def read_submission(body: bytes) -> tuple[str, list[Record]]:
    """The `listen_type`, and the cells of each listen. A faulty optional cell is left out."""
    submission = parse_object(body)
    kind, payload = submission.get("listen_type"), submission.get("payload")
    if not (isinstance(kind, str) and (most := MOST_LISTENS.get(kind))):
        raise HTTPException(400, "listen_type must be single, playing_now or import.")
    if not (isinstance(payload, list) and 0 < len(payload) <= most):
        amount = "one listen" if most == 1 else f"1 to {most:,} listens"
        raise HTTPException(400, f"For {kind}, payload must be a list of {amount}.")
    latest = None if kind == "playing_now" else time.time() + SECONDS_AHEAD
    return kind, [_read_listen(one, number, latest) for number, one in enumerate(payload, 1)]


def read_number(value: Any) -> float:
    """NaN, which is within no bounds, for what is no number."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return float("nan")


def read_mbid(value: Any) -> str | None:
    """An MBID in lower case, or None for anything else."""
    if not isinstance(value, str) or value == NIL_MBID:
        return None
    if _is_mbid(value):
        return value
    return read_mbid(tidy) if (tidy := value.strip().lower()) != value else None


def _read_listen(record: Any, number: int, latest: float | None) -> Record:
    cells = pick_listen(record if isinstance(record, dict) else {})
    artist, song = _read_text(cells["artist"]), _read_text(cells["song"])
    if not (artist and song):
        name = "track_name" if artist else "artist_name"
        raise HTTPException(400, f"Listen {number}: track_metadata needs a text in {name}.")
    if len(artist + song) > _SURELY_SHORT and not (fits_an_id(artist) and fits_an_id(song)):
        # ListenBrainz would take it, and after a 400 Web Scrobbler forgets the account.
        raise HTTPException(
            413, f"Listen {number}: a name is past {LONGEST_NAME} characters, written out."
        )
    listen: Record = {"artist": artist, "song": song}
    if latest:
        if not EARLIEST <= (moment := read_number(cells["time"])) <= latest:
            span = "in Unix seconds, from October 2002 to an hour from now"
            raise HTTPException(400, f"Listen {number}: listened_at must be {span}.")
        listen["time"] = int(moment)
    elif cells["time"] is not None:
        raise HTTPException(400, "For playing_now, a listen must have no listened_at.")
    if (album := _read_text(cells["album"])) and len(album) <= LONGEST_NAME:
        listen["album"] = album
    if cells["seconds"] and 1 <= (seconds := read_number(cells["seconds"])) <= _LONGEST_TRACK:
        listen["seconds"] = round(seconds)
    for name in ("artist_mbid", "song_mbid"):
        if cells[name] and (mbid := read_mbid(cells[name])):
            listen[name] = mbid
    return listen


def _read_text(value: Any) -> str:
    if isinstance(value, str) and value.isprintable():  # as nearly all are
        return value.strip()
    text = to_cell(value)
    return text.strip() if text and UNREADABLE not in text else ""
