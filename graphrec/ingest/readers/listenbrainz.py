"""ListenBrainz exports: a zip of JSON Lines by month, or the older single array."""

from dataclasses import replace
from functools import partial

from graphrec.data.scrobbles import pick_listen
from graphrec.ingest.readers import records
from graphrec.ingest.readers.reading import COMPANION, Load, Reading
from graphrec.ingest.readers.text import Head

_find_username = partial(records.find_username, "user.json")


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is part of a ListenBrainz export."""
    if not records.has_keys(head, "listened_at", "track_metadata"):
        return COMPANION if _find_username(head) else None
    plays = records.read_listens(head, "listenbrainz", pick_listen)
    return replace(plays, owner=load.find_nearest(head.file, _find_username))
