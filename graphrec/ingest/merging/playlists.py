"""Keeping the playlists that were offered in step with the rest of the graph."""

import polars as pl

from graphrec.data.tables import Id, Listening
from graphrec.ingest.merging.frames import anti_join, is_in, semi_join, stack

PLAYLIST = ["playlist", "week"]
TRACK = [*PLAYLIST, "rank"]


def add_playlists(graph: Listening, more: Listening) -> Listening:
    """The graph with those playlists of `more` that it lacks. The first of a week stands."""
    return graph.replace(
        playlists=stack([graph.playlists, anti_join(more.playlists, graph.playlists, PLAYLIST)]),
        reasons=stack([graph.reasons, anti_join(more.reasons, graph.playlists, PLAYLIST)]),
    )


def prefix_playlists(backup: Listening, prefix: str) -> Listening:
    """The backup with names of its own for its playlists, since its users get new ones."""
    name = (prefix + pl.col("playlist").cast(pl.String)).cast(Id)
    return backup.replace(
        playlists=backup.playlists.with_columns(playlist=name),
        reasons=backup.reasons.with_columns(playlist=name),
    )


def drop_playlists_of(graph: Listening, users: pl.Series) -> Listening:
    """Remove these users' playlists, and the blends in which they have a part."""
    theirs = graph.playlists.filter(is_in("user", users))
    return graph.replace(playlists=anti_join(graph.playlists, theirs, ["playlist"]))


def withdraw_reasons(graph: Listening, removed: pl.DataFrame) -> Listening:
    """Remove the reasons that tell of music of which a user has only the `removed` rows."""
    reasons = graph.reasons
    if reasons.height:
        members = graph.playlists.select("user", "playlist").unique()
        for level in ("artist", "song"):
            pair, plays = ["user", level], getattr(graph, f"{level}_plays")
            gone = anti_join(removed.select(pair).drop_nulls().unique(), plays, pair)
            reasons = anti_join(reasons, gone.join(members, "user"), ["playlist", level])
    return graph.replace(reasons=reasons)


def prune_playlists(graph: Listening) -> Listening:
    """Remove the tracks and reasons that name anything which the graph no longer holds."""
    if graph.playlists.is_empty() and graph.reasons.is_empty():
        return graph
    tracks = graph.playlists.filter(is_in("song", graph.songs["id"]))
    known = {"friend": graph.users["id"], "artist": graph.artists["id"], "song": graph.songs["id"]}
    known["tag"] = graph.tags()["tag"].unique()
    reasons = graph.reasons.filter(pl.col(c).is_null() | is_in(c, ids) for c, ids in known.items())
    reasons = semi_join(reasons, tracks, TRACK)
    if (tracks.height, reasons.height) == (graph.playlists.height, graph.reasons.height):
        return graph  # the very same tables are not compared again
    return graph.replace(playlists=tracks, reasons=reasons)
