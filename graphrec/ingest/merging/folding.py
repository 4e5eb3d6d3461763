"""Make one artist, or one song, out of several."""

from collections.abc import Mapping

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.ingest.merging.frames import filter_null, ids, is_in, replace_ids, stack, sum_counts
from graphrec.ingest.merging.ids import is_made_column
from graphrec.ingest.merging.slices import change_in_slices
from graphrec.ingest.merging.spellings import compact_spellings, fold_spellings
from graphrec.ingest.merging.timed import recount_merged
from graphrec.ingest.merging.titles import song_ids
from graphrec.ingest.merging.totals import recompute_totals
from graphrec.ingest.merging.variants import select_variants


def fold_artists(graph: Listening, into: Mapping[str, str]) -> Listening:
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
        skips=replace_ids(graph.skips, "artist", into).unique(),
        aliases=replace_ids(graph.aliases, "artist", into),
        variants=replace_ids(graph.variants, "artist", into).unique(),
        spellings=fold_spellings(graph, into),
    )
    return join_songs(compact_spellings(graph), ids(set(into.values())))


def join_songs(graph: Listening, artists: pl.Series) -> Listening:
    """Give the title-only songs of `artists` the ids that they would get if loaded now.

    Their listens may then prove to be the same, and are counted once.
    """
    titled = graph.songs.filter(is_in("artist", artists)).filter(is_made_column()).sort("id")
    titled = titled.with_columns(new=song_ids(titled, graph.songs, played=()))
    moved = titled.filter(pl.col("id") != pl.col("new"))
    into = dict(moved.select("id", "new").iter_rows())
    if into:
        staying = graph.songs.filter(~is_in("id", moved["id"]))
        songs = stack([staying, table("songs", moved.with_columns(id="new"))])
        titles = graph.song_plays.join(moved.select(song="id", name="title"), "song")
        variants = stack([graph.variants, table("variants", titles)])
        graph = graph.replace(
            songs=songs.unique("id", keep="first"),
            song_plays=sum_counts([replace_ids(graph.song_plays, "song", into)], "song"),
            listens=replace_ids(graph.listens, "song", into),
        )
        of_songs = select_variants(graph, replace_ids(variants, "song", into), "song")
        graph = graph.replace(variants=stack([filter_null(variants, "song"), of_songs]))
    affected = is_in("artist", artists)
    users = graph.listens.filter(affected)["user"].unique()

    def recount(before: Listening, _: pl.Expr) -> Listening:
        listens = [
            recount_merged(before.listens.filter(affected)),
            before.listens.filter(~affected),
        ]
        return recompute_totals(before, before.replace(listens=stack(listens)))

    return change_in_slices(graph, users, recount) if len(users) else graph
