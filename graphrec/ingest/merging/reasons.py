"""Why a well-formed row adds nothing to the graph."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from graphrec.ingest.merging.frames import anti_join, distinct, filter_not_null
from graphrec.ingest.readers.batch import Part

ALREADY_STORED = "already in the graph"
REPEATED = "repeats another row"
COPIED = "copy of another file"
PRIVATE = "private session"
MAYBE_PRIVATE = "may be from a private session"
SKIP = "played under 30 seconds"
SKIP_BY_HAND = "skipped on the player"
OTHER_DIRECTION = "friendship listed twice"
OTHER_EXPORT = "same listen in another export"
TWIN = "dump listener who is a named user"
FORGOTTEN = "user who was forgotten"
ENDED = "friendship that was ended"
DELETED = "listen that was deleted"
UNKNOWN_ARTIST = "tag of an unknown artist"
UNPLAYED = "song that nobody played"


def count_catalogue(
    parts: Sequence[Part],
    level: str,
    before: pl.DataFrame,
    after: pl.DataFrame,
    skipped: Counter[str],
) -> None:
    """Count the catalogue rows that name an artist or a song twice, or say nothing new."""
    listed = [
        filter_not_null(part.rows, level)[level] for part in parts if part.table == f"{level}s"
    ]
    if listed:
        keys = distinct(listed)
        changed = anti_join(after, before, after.columns)["id"]
        skipped[REPEATED] += sum(map(len, listed)) - len(keys)
        skipped[ALREADY_STORED] += len(keys) - int(keys.is_in(changed.implode()).sum())
