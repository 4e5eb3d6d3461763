"""One load, step by step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from graphrec.errors import InputError
from graphrec.listening import Listening
from graphrec.merging import reasons
from graphrec.merging.artists import add_artists
from graphrec.merging.backups import add_backup
from graphrec.merging.frames import distinct, having
from graphrec.merging.ids import is_personal, with_graph_ids
from graphrec.merging.people import add_friendships, add_homes, add_tags, add_users, users_in
from graphrec.merging.plays import add_plays
from graphrec.merging.songs import add_songs
from graphrec.merging.totals import with_song_artists
from graphrec.merging.unplayed import drop_unplayed, trim_catalogues
from graphrec.readers.batch import Batch, Part


@dataclass(frozen=True)
class Merged:
    """Each row read was either stored or skipped. A row that changes nothing is skipped."""

    listening: Listening
    stored: int
    skipped: Counter[str]
    # For the owner of each personal file: how many of their artists were known, and of how many.
    matched: dict[str, tuple[int, int]]


def merge(old: Listening, batch: Batch, *, prefix: str | None = None) -> Merged:
    """`old` with the batch added. `prefix` goes before the ids that the batch's files give."""
    graph, skipped = old, Counter(batch.skipped)
    for backup in batch.backups:
        graph = add_backup(graph, backup, prefix, skipped)
    known = graph.artists["id"]

    parts = [with_graph_ids(part, prefix) for part in batch.parts if part.rows.height]
    parts = trim_catalogues(graph, parts, skipped)
    users = users_in(parts)
    graph = add_users(graph, users)
    graph, parts = add_artists(graph, parts, users["id"], skipped)
    graph, parts = add_songs(graph, parts, users["id"], skipped)

    def of(table: str) -> list[Part]:
        return [part for part in parts if part.table == table]

    graph = add_plays(graph, of("listens"), users["id"], skipped)
    graph = add_friendships(graph, of("friendships"), skipped)
    graph = add_homes(graph, of("homes"), skipped)
    graph = add_tags(graph, of("tags"), skipped)
    graph = drop_unplayed(graph, parts)
    if parts and skipped[reasons.UNKNOWN_ARTIST] == sum(part.rows.height for part in parts):
        raise InputError(
            f"{parts[0].file} tags only artists that the graph does not know. "
            "Load their listens first, or in the same command."
        )
    return Merged(graph, batch.read - skipped.total(), +skipped, _matched(graph, parts, known))


def users_touched(batch: Batch, *, prefix: str | None = None) -> list[str] | None:
    """The only users whose plays and listens `merge` needs, or None if it needs everyone's.

    A file that puts a name or an artist to an id can change what other users played.
    """
    for part in batch.parts:
        columns = set(part.rows.columns)
        if (
            part.origin
            or ("artist_id" in columns and columns & {"artist", "artist_mbid"})
            or ("song_id" in columns and columns & {"song", "artist", "artist_id", "artist_mbid"})
        ):
            return None
    if batch.backups:
        return None
    return sorted(set(users_in([with_graph_ids(part, prefix) for part in batch.parts])["id"]))


def _matched(
    graph: Listening, parts: Sequence[Part], known: pl.Series
) -> dict[str, tuple[int, int]]:
    crowd, own = [known], defaultdict(list)
    for part in parts:
        if _is_one_users(part):
            rows = having(with_song_artists(part.rows, graph.songs), "artist")
            for user in part.rows["user"].unique():
                own[user].append(rows.filter(pl.col("user") == user)["artist"])
        elif "artist" in part.rows:
            crowd.append(part.rows["artist"])
    if not own:
        return {}
    shared = distinct(crowd).implode()
    artists = {user: distinct(columns) for user, columns in own.items()}
    return {user: (int(keys.is_in(shared).sum()), len(keys)) for user, keys in artists.items()}


def _is_one_users(part: Part) -> bool:
    if part.table != "listens" or part.origin:
        return False
    return is_personal(part) or part.rows["user"].n_unique() == 1
