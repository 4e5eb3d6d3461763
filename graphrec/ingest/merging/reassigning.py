"""Hand plays from one artist or song to another."""

from collections.abc import Mapping

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.ingest.merging.frames import (
    filter_not_null,
    filter_null,
    ids,
    is_in,
    replace_ids,
    stack,
    sum_counts,
)
from graphrec.ingest.merging.ids import is_made_column
from graphrec.ingest.merging.recordings import (
    find_same_songs,
    reassign_recordings,
    settle_recordings,
)
from graphrec.ingest.merging.slices import change_in_slices
from graphrec.ingest.merging.spellings import compact_spellings, reassign_spellings
from graphrec.ingest.merging.timed import SAME_ITEM, recount_merged
from graphrec.ingest.merging.titles import bare_titles, song_ids
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.merging.variants import select_variants


def reassign_artists(graph: Listening, into: Mapping[str, str]) -> Listening:
    """Hand everything of each key of `into` to its value, and remove the key's artist."""
    if not into:
        return graph
    taggings = replace_ids(graph.taggings, "artist", into).group_by("user", "artist", "tag")
    graph = graph.replace(
        artists=graph.artists.filter(~is_in("id", ids(into))),
        songs=replace_ids(graph.songs, "artist", into),
        artist_plays=sum_counts([replace_ids(graph.artist_plays, "artist", into)], "artist"),
        listens=replace_ids(graph.listens, "artist", into),
        taggings=taggings.agg(pl.col("count").sum()),
        hides=replace_ids(graph.hides, "artist", into).unique(),
        loves=replace_ids(graph.loves, "artist", into).unique(),
        skips=replace_ids(graph.skips, "artist", into).unique(),
        reasons=replace_ids(graph.reasons, "artist", into),
        aliases=replace_ids(graph.aliases, "artist", into),
        variants=replace_ids(graph.variants, "artist", into).unique(),
        spellings=reassign_spellings(graph, into),
    )
    return join_songs(compact_spellings(graph), ids(set(into.values())))


def join_songs(graph: Listening, artists: pl.Series) -> Listening:
    """Give the title-only songs of `artists` the ids that they would get if loaded now.

    Their listens may then prove to be the same, and are counted once.
    """
    titled = graph.songs.filter(is_in("artist", artists)).filter(is_made_column()).sort("id")
    titled = titled.with_columns(new=song_ids(titled, graph.songs, played=()))
    moved = titled.filter(pl.col("id") != pl.col("new"))
    graph = rename_songs(graph, moved.with_columns(title=bare_titles(moved["title"])))
    return recount_artists(reassign_songs(graph, find_same_songs(graph, artists)), artists)


def rename_songs(graph: Listening, moved: pl.DataFrame) -> Listening:
    """Give these rows of `songs` the id in their column `new`, which another song may have."""
    if moved.is_empty():
        return graph
    added = table("songs", moved.with_columns(id="new", mbid=None))
    songs = stack([graph.songs, added]).unique("id", keep="first")
    return reassign_songs(graph.replace(songs=songs), dict(moved.select("id", "new").iter_rows()))


def reassign_songs(graph: Listening, into: Mapping[str, str]) -> Listening:
    """Hand everything of each key of `into` to its value. Their listens are not yet recounted."""
    if not into:
        return graph
    dropped = is_in("id", ids(into))
    titles = graph.song_plays.join(
        graph.songs.filter(dropped).select(song="id", name="title"), "song"
    )
    variants = stack([graph.variants, table("variants", titles)])
    graph = graph.replace(
        songs=graph.songs.filter(~dropped),
        song_plays=sum_counts([replace_ids(graph.song_plays, "song", into)], "song"),
        listens=replace_ids(graph.listens, "song", into),
        playlists=replace_ids(graph.playlists, "song", into),
        reasons=replace_ids(graph.reasons, "song", into),
        recordings=reassign_recordings(graph, into),
        song_hides=replace_ids(graph.song_hides, "song", into).unique(),
        song_loves=replace_ids(graph.song_loves, "song", into).unique(),
    )
    of_songs = select_variants(graph, replace_ids(variants, "song", into), "song")
    graph = graph.replace(variants=stack([filter_null(variants, "song"), of_songs]))
    return settle_recordings(graph, ids(set(into.values())))


def move_plays(graph: Listening, moves: pl.DataFrame) -> Listening:
    """Hand each `user`'s plays of an `artist` and `song` to a `new_artist` and `new_song`.

    A row with no song stands for the plays that name the artist alone, and one with a `time` for
    just that listen.
    """
    if moves.is_empty():
        return graph

    whole, single = filter_null(moves, "time"), filter_not_null(moves, "time")

    def move(rows: pl.DataFrame, by: pl.DataFrame, *key: str) -> pl.DataFrame:
        found = rows.join(by, [*SAME_ITEM, *key], "left", nulls_equal=True)
        new = {level: pl.coalesce(f"new_{level}", level) for level in ("artist", "song")}
        return found.with_columns(**new).select(rows.columns)

    def follow(marks: pl.DataFrame) -> pl.DataFrame:
        found = marks.join(whole, ["user", "song"], "left")
        return found.select("user", song=pl.coalesce("new_song", "song")).unique()

    if single.height:
        graph = recompute_totals(graph, graph.replace(listens=move(graph.listens, single, "time")))
    songs = with_song_artists(graph.song_plays, graph.songs)
    of_songs = filter_not_null(songs, "artist").with_columns(-pl.col("plays"))
    alone = sum_counts([graph.artist_plays, of_songs], "artist").filter(pl.col("plays") > 0)
    plays = move(pl.concat([alone, songs], how="diagonal"), whole)
    graph = graph.replace(
        artist_plays=sum_counts([plays.drop_nulls("artist")], "artist"),
        song_plays=sum_counts([plays.drop_nulls("song")], "song"),
        listens=move(graph.listens, whole),
        song_hides=follow(graph.song_hides),
        song_loves=follow(graph.song_loves),
    )
    return recount_artists(graph, moves["new_artist"].unique())


def recount_artists(graph: Listening, artists: pl.Series) -> Listening:
    """Count once those listens of `artists` that prove to be the same."""
    affected = is_in("artist", artists)
    users = graph.listens.filter(affected)["user"].unique()

    def recount(before: Listening, _: pl.Expr) -> Listening:
        listens = recount_merged(before.listens, affected)
        return recompute_totals(before, before.replace(listens=listens))

    return change_in_slices(graph, users, recount) if len(users) else graph
