"""What members do, as it waits in the inbox until it is folded into the graph."""

from typing import Any, Literal, NamedTuple

# Each kind, and its body. An *item* is {"id", "artist", "song"}: the graph's id if it is known,
# and the names. It is a song if `song` is not null.
#
#   join       the first settings
#   listens    {"listens": [{"time", "artist", "song", ...}]}, with the cells of `pick_listen`
#   delete     an item and its "time": that listen goes for good
#   mark       an item and its "mark": "love", "hide", or null for neither
#   know       an item and "known". True counts as a row with no count, and false takes that back.
#   friend     {}, with the friend in `other`
#   unfriend   the same
#   settings   {"sharing", "beta", "discover"}
Kind = Literal["join", "listens", "delete", "mark", "know", "friend", "unfriend", "settings"]
Sharing = Literal["friends", "everyone", "nobody"]


class Event(NamedTuple):
    """One acknowledged write. Later events have higher numbers."""

    number: int
    user: str
    kind: Kind
    body: dict[str, Any]
    other: str | None = None


class Settings(NamedTuple):
    """Whom a member shares with, and where they left the sliders."""

    sharing: Sharing = "friends"
    beta: float = 0.0
    discover: float = 0.0
