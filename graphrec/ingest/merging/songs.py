"""Give each row of a load the id of its song."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.tables import Listening, Text, table
from graphrec.ingest.merging import reasons, slices
from graphrec.ingest.merging.frames import anti_join, distinct, ids, is_in, replace_ids, stack
from graphrec.ingest.merging.ids import is_made_column, refuse_other_names, refuse_shared_ids
from graphrec.ingest.merging.mentions import mentions_in, with_resolved
from graphrec.ingest.merging.reassigning import join_songs, reassign_songs, recount_artists
from graphrec.ingest.merging.recordings import (
    add_recordings,
    find_same_songs,
    list_other_titles,
    list_supplied,
)
from graphrec.ingest.merging.titles import bare_titles, song_ids, title_keys
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers.batch import Part

COLUMNS = ("song_id", "song", "artist")


def add_songs(
    graph: Listening, parts: Sequence[Part], users: pl.Series, skipped: Counter[str]
) -> tuple[Listening, list[Part]]:
    """The parts, whose `artist` is an id by now, come back with an id in `song`."""
    with_songs = [part for part in parts if "song" in part.rows or "song_id" in part.rows]
    if not with_songs:
        return graph, list(parts)
    before = graph.songs
    mentions = mentions_in(with_songs, COLUMNS, "songs").with_columns(
        id="song_id", title=pl.col("song").cast(Text)
    )
    declared = mentions.drop_nulls("id")
    if declared.height:
        graph = _declare(graph, table("songs", declared))
    titled = mentions.filter(pl.col("id").is_null(), pl.col("title").is_not_null())
    if titled.height:
        played = set(graph.song_plays.filter(is_in("user", users))["song"].unique())
        titled, own = find_titles(graph, titled, played)
        graph = graph.replace(songs=_with_titled(graph.songs, own))

    resolved = with_resolved(with_songs, stack([declared, titled]), COLUMNS, "song")
    graph, resolved = _join_recordings(graph, with_songs, resolved)
    reasons.count_catalogue(resolved, "song", before, graph.songs, skipped)
    replacements = dict(zip(map(id, with_songs), resolved, strict=True))
    return graph, [replacements.get(id(part), part) for part in parts]


def find_titles(
    graph: Listening, titled: pl.DataFrame, played: set[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The mentions with an `id`, and the songs of those whose own title made that id."""
    titled = titled.with_columns(id=song_ids(titled, graph.songs, played))
    known = titled.clear()
    if (others := list_other_titles(graph)).height:
        others = others.sort(pl.col("song").cast(Text)).unique(["artist", "key"], keep="first")
        keys = titled.select("artist", title_keys(titled["title"]))
        found = keys.join(others, keys.columns, "left", maintain_order="left")["song"]
        known = titled.with_columns(id=found).drop_nulls("id")
        titled = titled.filter(found.is_null())
    own = table("songs", titled.filter(is_made_column()))
    return stack([titled, known]), own.with_columns(bare_titles(own["title"]))


def _join_recordings(
    graph: Listening, parts: Sequence[Part], resolved: list[Part]
) -> tuple[Listening, list[Part]]:
    """Note the parts' MBIDs, and make one song of the titles that a trusted one joins."""
    supplied = list_supplied(parts, resolved)
    graph = add_recordings(graph, supplied)
    songs = graph.songs.filter(is_in("id", supplied["song"]))
    into = find_same_songs(graph, songs["artist"].unique()) if supplied.height else {}
    if not into and graph.recordings["name"].is_null().all():
        return graph, resolved
    artists = graph.songs.filter(is_in("id", ids(into)))["artist"].unique()
    graph = recount_artists(reassign_songs(graph, into), artists)
    resolved = [replace(part, rows=replace_ids(part.rows, "song", into)) for part in resolved]
    renamed = graph.recordings.drop_nulls("name")["song"].unique()
    return add_recordings(graph, list_supplied(parts, resolved, renamed)), resolved


def combine_records(*frames: pl.DataFrame) -> pl.DataFrame:
    """One row an id, with the first value that is not null in each column."""
    rows = stack(frames)
    if rows["id"].n_unique() == rows.height:
        return rows
    return rows.group_by("id").agg(pl.all().first(ignore_nulls=True))


def _declare(graph: Listening, declared: pl.DataFrame) -> Listening:
    """Enter the songs that come with an id. Only a research set may correct a research set."""
    refuse_shared_ids("song", graph.songs, declared)
    stored = graph.songs.filter(is_in("id", declared["id"]))
    titles = stack([stored, declared]).drop_nulls("title")
    public = pl.col("origin").is_not_null()
    contested = titles.filter(public).join(titles.filter(~public).unique("id", keep="first"), "id")
    refuse_other_names("song", contested.select("id", "title", "title_right").rows())

    songs = combine_records(declared.filter(public), stored.filter(public), declared, stored)
    changed = anti_join(songs, stored, songs.columns)
    if changed.is_empty():
        return graph
    return with_catalogue(graph, stack([anti_join(graph.songs, changed, ["id"]), changed]), changed)


def with_catalogue(graph: Listening, songs: pl.DataFrame, changed: pl.DataFrame) -> Listening:
    """The graph with `songs`, of which `changed` may have a new artist or title."""

    def relink(before: Listening, _: pl.Expr) -> Listening:
        listens = with_song_artists(before.listens, songs)
        return recompute_totals(before, before.replace(songs=songs, listens=listens))

    if anti_join(graph.songs, songs, ["id", "artist"]).height:
        graph = slices.change_in_slices(graph, graph.users["id"], relink)
    after = graph.replace(songs=songs)
    artists = distinct([changed.drop_nulls("title")["artist"]]).drop_nulls()
    return join_songs(after, artists) if len(artists) else after


def _with_titled(songs: pl.DataFrame, titled: pl.DataFrame) -> pl.DataFrame:
    """A title keeps its first spelling, unless an exporter had deleted its commas."""
    mentioned = is_in("id", titled["id"])
    rows = stack([songs.filter(mentioned), titled])
    rows = rows.sort(~pl.col("title").str.contains(","), maintain_order=True)
    return stack([songs.filter(~mentioned), combine_records(rows)])
