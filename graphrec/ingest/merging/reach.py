"""Whose plays a change needs to see, so that a small one need not read a large graph."""

from collections.abc import Collection

import polars as pl

from graphrec.data.sources import EXTENDED
from graphrec.data.tables import Listening
from graphrec.ingest.merging.frames import anti_join
from graphrec.ingest.merging.ids import with_graph_ids
from graphrec.ingest.merging.people import users_in
from graphrec.ingest.readers import dumps
from graphrec.ingest.readers.batch import Batch


def users_touched(
    batch: Batch,
    *,
    prefix: str | None = None,
    with_sessions: Collection[str] = (),
    people: Collection[str] = (),
) -> list[str] | None:
    """The users whose plays and listens `merge` needs at first, or None if it needs everyone's.

    A file that puts a name or an artist to an id can change what other users played. The users
    `with_sessions` in the graph may be the batch's under other names, and an extended history may
    show that of any `people`: the users from no research set or dump. So may a dump.
    """
    for part in batch.parts:
        columns = set(part.rows.columns)
        if (
            part.origin not in (None, dumps.SOURCE)
            or ("artist_id" in columns and columns & {"artist", "artist_mbid"})
            or ("song_id" in columns and columns & {"song", "artist", "artist_id", "artist_mbid"})
        ):
            return None
    if batch.backups or batch.user_case == "merge":
        return None
    users = set(users_in([with_graph_ids(part, prefix) for part in batch.parts])["id"])
    sources = {part.source for part in batch.parts if "time" in part.rows}
    has_spans = any(part.table == "private_spans" for part in batch.parts)
    extends_sessions = EXTENDED in sources and not users.isdisjoint(with_sessions)
    if has_spans or extends_sessions or dumps.SOURCE in sources:
        users.update(people)
    return sorted(users.union(with_sessions) if sources or has_spans else users)


def list_dropped(old: Listening, new: Listening) -> pl.DataFrame:
    """A row for each `artist` and each `song` of `old` that is not in `new`."""
    artists = anti_join(old.artists, new.artists, ["id"]).select(artist="id")
    songs = anti_join(old.songs, new.songs, ["id"]).select(song="id")
    return pl.concat([artists, songs], how="diagonal")
