"""Set one friendship, love or hide."""

from collections.abc import Sequence

from graphrec.data.tables import Listening, table
from graphrec.ingest.merging import tombstones
from graphrec.ingest.merging.frames import anti_join, stack


def set_pair(graph: Listening, pair: Sequence[str], tables: dict[str, bool]) -> Listening:
    """The graph with a pair present in some tables, and absent from others."""
    new = {}
    for name, present in tables.items():
        old = getattr(graph, name)
        row = table(name, [dict(zip(old.columns, pair, strict=True))])
        new[name] = stack([anti_join(old, row, old.columns), row.head(int(present))])
    return graph.replace(**new)


def set_friendship(graph: Listening, pair: Sequence[str], present: bool) -> Listening:
    """The graph with a friendship made or ended. Only an ended one has a tombstone."""
    new = set_pair(graph, sorted(pair), {"friendships": present})
    key = tombstones.hash_friendship(*pair)
    if present:
        return tombstones.lift(new, [key])
    return tombstones.add(new, key) if new.friendships.height < graph.friendships.height else graph
