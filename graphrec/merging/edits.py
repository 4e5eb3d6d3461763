"""Changes that a user asks for by hand."""

import polars as pl

from graphrec.errors import NotFoundError, SettingError
from graphrec.listening import Listening, table
from graphrec.merging.folding import fold_artists
from graphrec.merging.frames import among, distinct, ids, stacked
from graphrec.merging.ids import LEARNED_PRIVATELY

_ARTIST_USES = ("artist_plays", "songs", "taggings", "hides")


def merge_artists(listening: Listening, keep: str, drop: str) -> Listening:
    """Make `drop` an alias of `keep`, who gets their plays, songs and tags. Both are ids."""
    for key in (keep, drop):
        if listening.artists.filter(pl.col("id") == key).is_empty():
            raise NotFoundError(f"No artist has the id {key!r}.")
    if keep == drop:
        raise SettingError(f"Both names lead to the artist {keep!r}: there is nothing to merge.")
    dropped = listening.artists.filter(pl.col("id") == drop)
    alias = table("aliases", dropped.with_columns(artist=pl.lit(keep)))
    return fold_artists(listening.but(aliases=stacked([listening.aliases, alias])), {drop: keep})


def without_user(listening: Listening, user: str) -> Listening:
    """Remove a user, and the artists and songs that nobody else refers to.

    What a research set brought stays, unless the user belongs to that set.
    """
    row = listening.users.filter(pl.col("id") == user)
    if row.is_empty():
        raise NotFoundError(f"No user has the id {user!r}.")
    theirs = among("user", ids([user]))
    tables = {name: rows for name, rows in listening.tables().items() if "user" in rows}
    own = [rows.filter(theirs) for rows in tables.values()]
    rest = listening.but(**{name: rows.filter(~theirs) for name, rows in tables.items()})
    rest = rest.but(
        users=rest.users.filter(pl.col("id") != user),
        friendships=rest.friendships.filter(pl.col("friend") != user),
    )
    private = pl.col("origin").is_null() | pl.col("origin").eq_missing(row["origin"][0])

    def brought(level: str, catalogue: pl.DataFrame) -> pl.Series:
        used = distinct(rows[level] for rows in own if level in rows)
        return catalogue.filter(among("id", used), private)["id"]

    rest = _without_private_aliases(
        rest, distinct(rows["artist"] for rows in own if "artist" in rows)
    )
    return without_unused(rest, brought("song", rest.songs), brought("artist", rest.artists))


def _without_private_aliases(graph: Listening, artists: pl.Series) -> Listening:
    """Drop the spellings and MBIDs of `artists` that no remaining user can have brought."""
    private = among("user", graph.users.filter(pl.col("origin").is_null())["id"])
    in_use = graph.artist_plays.filter(private)["artist"].unique()
    learned = pl.col("id").cast(pl.String).str.ends_with(LEARNED_PRIVATELY)
    stale = learned & among("artist", artists) & ~among("artist", in_use)
    return graph.but(aliases=graph.aliases.filter(~stale))


def without_unused(graph: Listening, songs: pl.Series, artists: pl.Series) -> Listening:
    """Remove those of `songs` and `artists` to which nothing refers."""
    played = graph.song_plays["song"].unique()
    graph = graph.but(songs=graph.songs.filter(~among("id", songs) | among("id", played)))
    used = distinct(getattr(graph, name)["artist"] for name in _ARTIST_USES)
    kept = graph.artists.filter(~among("id", artists) | among("id", used))
    return graph.but(artists=kept, aliases=graph.aliases.filter(among("artist", kept["id"])))
