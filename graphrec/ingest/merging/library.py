"""Link the library's tracks to artists and songs.

The library follows the rules of identity, but teaches the graph nothing. Each write takes it out,
with the nodes that only it brought, and links it again afterwards. So the order of scans and loads
makes no difference, and a removed file leaves no trace.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import polars as pl

from graphrec.data.limits import LEAST_TAG_SHARE
from graphrec.data.names import letters_key, name_key
from graphrec.data.tables import LIBRARY, Id, Listening, Text, table
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.artists import add_artists
from graphrec.ingest.merging.credits import with_lead_artists
from graphrec.ingest.merging.frames import (
    anti_join,
    distinct,
    ids,
    is_in,
    replace_ids,
    semi_join,
    stack,
)
from graphrec.ingest.merging.ids import is_made_column
from graphrec.ingest.merging.recordings import expand_recordings, find_same_songs
from graphrec.ingest.merging.songs import combine_records, find_titles
from graphrec.ingest.readers.batch import Part


def detach_library(graph: Listening, keep: Collection[str] = ()) -> Listening:
    """The graph without its library. Nodes that anything else refers to stay, as do `keep`."""
    if graph.tracks.is_empty():
        return graph
    bare = graph.replace(**{name: table(name) for name in LIBRARY})
    for level in ("song", "artist"):
        own = graph.tracks.filter(f"own_{level}")[level]
        used = distinct(
            [ids(keep), *(rows[level] for rows in bare.tables().values() if level in rows)]
        )
        items = getattr(bare, f"{level}s").filter(~is_in("id", own) | is_in("id", used))
        bare = bare.replace(**{f"{level}s": items})
    return bare


def add_libraries(
    graph: Listening, backups: Sequence[Listening], skipped: Counter[str]
) -> Listening:
    """The tracks and folders of all. For a source or a file that the graph has, it stands."""
    tracks, folders = graph.tracks, graph.folders
    for backup in backups:
        new = anti_join(backup.tracks, tracks, ["source"])
        new = anti_join(new, tracks.drop_nulls("stamp"), ["location"])
        if new.is_empty():
            bare = detach_library(backup).tables()
            skipped[reasons.ALREADY_STORED] += sum(
                rows.height - bare[name].height for name, rows in backup.tables().items()
            )
        theirs = anti_join(semi_join(backup.folders, new, ["source"]), folders, ["location"])
        tracks, folders = stack([tracks, new]), stack([folders, theirs])
    return Listening(tracks=tracks, folders=folders)


def attach_library(graph: Listening, library: Listening, *replaced: pl.DataFrame) -> Listening:
    """A graph that has no library, with the tracks and folders of `library`.

    Tracks that these have `replaced` tell what the library brought, if a file moved or changed.
    """
    if library.tracks.is_empty():
        return graph
    usable = pl.col("fault").is_null()
    before = library.tracks.filter(usable).sort("source", "location")
    linked, tracks = _link(graph, before) if before.height else (graph, before)

    def is_own(level: str, *sources: pl.Series) -> pl.Expr:
        """A node that stayed because somebody hid it, say, is still the library's.

        `graph` may hold only some users' plays, but a write that renames a node has them all.
        """
        was_own = distinct(rows.filter(f"own_{level}")[level] for rows in (before, *replaced))
        gone = is_in(level, was_own) & ~is_in(level, getattr(linked, f"{level}s")["id"])
        stayed = is_in(
            level, distinct([was_own, tracks[level].filter(before.select(gone).to_series())])
        )
        known = is_in(level, getattr(graph, f"{level}s")["id"])
        return ~known | (stayed & is_made_column(level) & ~is_in(level, distinct(sources)))

    tracks = tracks.with_columns(own_song=is_own("song", graph.song_plays["song"]))
    others = graph.songs.filter(~is_in("id", tracks.filter("own_song")["song"]))
    sources = (rows["artist"] for rows in (graph.artist_plays, graph.taggings, graph.skips, others))
    tracks = tracks.with_columns(own_artist=is_own("artist", *sources))
    return linked.replace(
        tracks=stack([tracks, library.tracks.filter(~usable)]),
        folders=library.folders,
        genres=_count_genres(tracks, graph.taggings),
    )


def _link(graph: Listening, tracks: pl.DataFrame) -> tuple[Listening, pl.DataFrame]:
    """The graph with the artists and songs that it lacked, and the tracks with their ids."""
    names = tracks.select(artist="lead", artist_mbid="lead_mbid", song="title").cast(Id)
    parts = with_lead_artists(graph, [Part("tracks", names, "the library", "library")])
    taught, (resolved,) = add_artists(graph, parts, ids([]), Counter())
    artists = stack([graph.artists, anti_join(taught.artists, graph.artists, ["id"])])

    tracks = tracks.with_columns(resolved.rows["artist"])
    titled, made = find_titles(
        graph, tracks.select("artist", "title", "mbid").with_row_index(), set()
    )
    tracks = tracks.with_columns(song=titled.sort("index")["id"])
    made = combine_records(anti_join(made, graph.songs, ["id"]))
    into = _find_same_recordings(graph, made, tracks)
    songs = stack([graph.songs, made.filter(~is_in("id", ids(into)))])
    return graph.replace(artists=artists, songs=songs), replace_ids(tracks, "song", into)


def _find_same_recordings(
    graph: Listening, made: pl.DataFrame, tracks: pl.DataFrame
) -> dict[str, str]:
    """The song that each new one joins by an MBID. The graph's songs stay as they are."""
    tagged = tracks.drop_nulls("mbid")
    if tagged.is_empty() or made.is_empty():
        return {}
    supplied = table("recordings", tagged.select("song", "mbid", trusted=True))
    both = graph.replace(
        songs=stack([graph.songs, made]),
        recordings=stack([expand_recordings(graph, tagged["song"]), supplied]),
    )
    into, new = find_same_songs(both, tagged["artist"].unique()), set(made["id"])
    known = {best: key for key, best in sorted(into.items()) if best in new and key not in new}
    return {key: known.get(best, best) for key, best in into.items() if key in new} | known


def _count_genres(tracks: pl.DataFrame, taggings: pl.DataFrame) -> pl.DataFrame:
    """Each genre goes by the spelling of a tag that the graph has, or else by its commonest."""
    albums = tracks.group_by("artist", pl.col("album").str.to_lowercase(), tag="genres").len()
    rows = albums.drop_nulls("tag").with_columns(pl.col("tag").str.split(";")).explode("tag")
    if rows.is_empty():
        return table("genres")
    tags, genres = (_rank(side["tag"].cast(Text)) for side in (taggings, rows))
    exact = {name_key(tag): tag for tag in reversed(tags)}
    alike = {letters_key(tag): tag for tag in reversed([*tags, *genres])}
    spelled = {genre: exact.get(name_key(genre)) or alike[letters_key(genre)] for genre in genres}
    counts = rows.group_by("artist", pl.col("tag").replace_strict(spelled)).agg(
        count=pl.col("album").n_unique(), tracks=pl.col("len").sum()
    )
    return table("genres", _drop_strays(counts, taggings, tags))


def _drop_strays(genres: pl.DataFrame, taggings: pl.DataFrame, tags: list[str]) -> pl.DataFrame:
    """Without the genre of a track or two, as on a compilation, where far more says otherwise.

    Taggers have no say on a genre that is none of their `tags`.
    """
    given = semi_join(taggings, genres, ["artist"]).group_by("artist", pl.col("tag").cast(Text))
    votes = given.agg(given=pl.col("count").sum()).cast({"artist": Text})
    firsts = votes.group_by("artist").agg(first=pl.col("given").max())
    rows = genres.cast({"artist": Text}).join(votes, ["artist", "tag"], "left")
    tracks, first = pl.col("tracks"), pl.when(pl.col("tag").is_in(tags)).then("first")
    least = LEAST_TAG_SHARE * pl.max_horizontal(tracks.max().over("artist"), first)
    is_kept = (tracks > 2) | (tracks + pl.col("given").fill_null(0) >= least)
    return rows.join(firsts, "artist", "left").filter(is_kept).select("artist", "tag", "count")


def _rank(tags: pl.Series) -> list[str]:
    """The distinct tags, the commonest first."""
    return tags.value_counts().sort(-pl.col("count").cast(pl.Int64), "tag")["tag"].to_list()
