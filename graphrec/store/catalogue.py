"""Names, credits and regions, read from the graph. None of it depends on a model."""

from collections.abc import Collection, Sequence
from io import BytesIO
from typing import Any, Literal, NamedTuple

from graphrec.data.play_times import find_horizon
from graphrec.data.vocabulary import Level
from graphrec.store import blobs, schema
from graphrec.store.base import Session
from graphrec.store.queries import read_query
from graphrec.store.saved import SavedQuery

Kind = Level | Literal["user"]


class Entry(NamedTuple):
    """A user, an artist or a song. One with no name goes by its id."""

    id: str
    name: str
    listeners: int


def read_entries(session: Session, kind: Kind) -> list[Entry]:
    """Every user, artist or song."""
    if kind == "user":
        return [Entry(key, key, 0) for (key,) in session.rows(read_query("read/user_ids"))]
    return _read_items(session, "read/directory", kind)


def read_items(session: Session, level: Level, ids: Sequence[str]) -> list[Entry]:
    """The artists or songs with these ids, in their order."""
    found = {e.id: e for e in _read_items(session, "view/describe", level, ids=list(ids))}
    return [found[key] for key in ids if key in found]


def read_named(session: Session, level: Level, name: str) -> list[Entry]:
    """The artists or songs of exactly this name."""
    return _read_items(session, "read/named", level, name=name)


def read_aliases(session: Session) -> list[tuple[str, str]]:
    """Artists' other names, such as those merged away, each with its artist's id."""
    pieces = blobs.filter_pieces(blobs.stored_ids(session, schema.LEDGER), "aliases")
    if not pieces:
        return []
    from pyarrow.parquet import ParquetFile  # slow to import

    data = blobs.read(session, schema.LEDGER, pieces)["aliases"]
    with blobs.detect_damage(session, schema.LEDGER):
        rows = ParquetFile(BytesIO(data)).read(["name", "artist"]).to_pylist()
    return [(row["name"], row["artist"]) for row in rows if row["name"]]


def _read_items(session: Session, query: str, level: Level, /, **parameters: Any) -> list[Entry]:
    rows = session.rows(read_query(query, **schema.blanks_of(level)), **parameters)
    return [Entry(key, name or key, count) for key, name, count in rows if key]


def read_names(session: Session, nodes: schema.NodeTable, ids: Collection[str]) -> dict[str, str]:
    """The name of each of these nodes that exists, or else its id."""
    text = read_query("view/names", Label=nodes.name, name=schema.NAME[nodes])
    rows = session.rows(text, ids=list(ids)) if ids else ()
    return {key: name or key for key, name in rows}


def read_location_names(session: Session) -> dict[str, str]:
    """The name of every region, or else its id."""
    text = read_query("read/nodes", columns="n.id, n.name", **schema.LOCATION.blanks)
    return {key: name or key for key, name in session.rows(text)}


def read_credits(session: Session, songs: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The id and the name of each song's artist, where it has one."""
    text = read_query("view/artists_of")
    rows = session.many_rows(text, "song, artist, name", songs=list(songs)) if songs else ()
    return {song: (artist, name or artist) for song, artist, name in rows if artist is not None}


def read_songs_by(session: Session, artists: Sequence[str]) -> dict[str, int]:
    """These artists' songs, with the listeners of each."""
    found = read_by_artist(session, "songs_by", artists)
    return {song: listeners for songs in found.values() for song, listeners in songs.items()}


def read_by_artist(
    session: Session, query: Literal["songs_by", "tags_of", "audience_of"], artists: Collection[str]
) -> dict[str, dict[str, int]]:
    """Each artist's songs, tags or listeners, with a count for each, if they have any."""
    rows = session.rows(read_query(f"view/{query}"), artists=list(set(artists))) if artists else ()
    return {artist: dict(zip(keys, counts, strict=True)) for artist, keys, counts in rows if keys}


def read_tag_names(session: Session) -> list[str]:
    """Every tag."""
    return session.value(read_query("view/tag_names")) or []


def read_tagged(session: Session, tags: Sequence[str]) -> set[str]:
    """The artists to whom anybody gave one of these tags."""
    return set(session.value(read_query("view/tagged"), tags=list(tags)) or ())


def read_some_listeners(session: Session, level: Level, item: str, most: int) -> list[str]:
    """The first users by id who play an item."""
    text = read_query("view/listeners_of", most=str(most), **schema.blanks_of(level))
    return [user for (user,) in session.rows(text, id=item) if user is not None]


def read_all_listeners(session: Session, level: Level, items: list[str]) -> set[str]:
    """The users who play any of these items."""
    text = read_query("read/listeners", **schema.blanks_of(level))
    rows = session.rows(text, ids=items) if items else ()
    return {user for (user,) in rows if user is not None}


def read_listeners(session: Session, level: Level, items: list[str]) -> dict[str, list[str]]:
    """The users who play each of these items."""
    text = read_query("view/listeners_by_item", **schema.blanks_of(level))
    return {item: users or [] for item, users in session.rows(text, ids=items)} if items else {}


def read_first_played(session: Session, users: Sequence[str], n: int) -> Sequence[Sequence[Any]]:
    """The id and name of an artist, a user, and when they first played them: the latest first."""
    if not users or session.state.format < 2:
        return []
    rows = session.rows(
        read_query("read/first_played"), users=users, most=n, horizon=find_horizon()
    )
    return [row for row in rows if row[3]]


def read_regions(session: Session) -> Sequence[Sequence[Any]]:
    """The id, name, level and listeners of each region where somebody listens."""
    return session.rows(read_query("regions/all"))


def read_typical(
    session: Session, region: str, level: Level, fewest: int, n: int
) -> Sequence[Sequence[Any]]:
    """The id, name, listeners there and listeners in all of a region's `n` most typical items."""
    text = read_query("regions/typical", **schema.blanks_of(level))
    return session.rows(text, region=region, fewest=fewest, most=n)


def run_saved(session: Session, saved: SavedQuery, values: dict[str, Any]) -> list[dict[str, Any]]:
    """The records of a saved query, given a value for each of its settings."""
    return session.records(saved.text, values)
