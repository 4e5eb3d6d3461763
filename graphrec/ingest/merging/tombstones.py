"""Keep an old file from bringing back a forgotten user or an ended friendship.

A tombstone is a hash, so the graph can recognise a name without holding it.
"""

from collections.abc import Iterable

from graphrec.data.names import hash_names
from graphrec.data.tables import Listening, table
from graphrec.ingest.merging.frames import anti_join, stack


def hash_user(user: str) -> str:
    """An old file may write the name in another case."""
    return hash_names("user", user.casefold())


def hash_friendship(one: str, other: str) -> str:
    """The same in either order."""
    return hash_names("friendship", *sorted([one, other]))


def add(graph: Listening, keys: Iterable[str], owner: str | None = None) -> Listening:
    """The graph with these tombstones. They are lifted together with that of the key `owner`."""
    rows = table("tombstones", [{"key": key, "owner": owner or key} for key in keys])
    return graph.replace(tombstones=stack([graph.tombstones, rows]).unique())


def lift(graph: Listening, keys: Iterable[str]) -> Listening:
    """The graph without these tombstones."""
    rows = table("tombstones", {"owner": list(keys)})
    return graph.replace(tombstones=anti_join(graph.tombstones, rows, ["owner"]))
