"""Apply today's rules for names to the artists and songs that an older release stored."""

import polars as pl

from graphrec.data.names import GUEST_HINT, PLACEHOLDER_MBIDS, lead_artist
from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging.credits import find_placeholders
from graphrec.ingest.merging.directory import Artist, Directory
from graphrec.ingest.merging.edits import without_unused
from graphrec.ingest.merging.frames import distinct, ids, is_in, stack
from graphrec.ingest.merging.ids import (
    LEARNED,
    LEARNED_PRIVATELY,
    is_made_column,
    made_artist_id,
    made_placeholder_id,
)
from graphrec.ingest.merging.reassigning import join_songs, move_plays, reassign_artists
from graphrec.ingest.merging.songs import combine_records, with_catalogue
from graphrec.ingest.merging.titles import bare_titles, song_ids
from graphrec.ingest.merging.variants import respell

_IS_SPECIAL = pl.col("mbid").is_in(PLACEHOLDER_MBIDS).fill_null(False)


def upgrade_names(graph: Listening) -> Listening:
    """The graph with the ids that its names would get if loaded now. Ids from files stay."""
    if graph.artists.is_empty():
        return graph
    graph = _split_placeholders(_reassign_joint_credits(_drop_placeholder_mbids(graph)))
    songs = graph.songs.filter(pl.col("title").str.contains(GUEST_HINT)).filter(is_made_column())
    artists = songs.filter(pl.col("title") != bare_titles(songs["title"]))["artist"]
    return join_songs(graph, artists.unique()) if len(artists) else graph


def find_placeholder_mbids(graph: Listening) -> pl.DataFrame:
    """A column `artist`: those who were stored with the MBID of a placeholder."""
    records = graph.artists.select("mbid", artist="id"), graph.aliases.select("mbid", "artist")
    return stack(records).filter(_IS_SPECIAL).select("artist")


def _drop_placeholder_mbids(graph: Listening) -> Listening:
    """With them go the names that they joined to an artist."""
    if (holders := find_placeholder_mbids(graph)["artist"]).is_empty():
        return graph
    was_joined = is_in("artist", holders) & pl.col("id").cast(str).str.ends_with(LEARNED)
    was_joined &= pl.col("mbid").is_null() | _IS_SPECIAL
    mbid = pl.when(~_IS_SPECIAL).then("mbid")
    return graph.replace(
        artists=graph.artists.with_columns(mbid),
        aliases=graph.aliases.filter(~was_joined).with_columns(mbid),
    )


def _reassign_joint_credits(graph: Listening) -> Listening:
    suspects = graph.artists.filter(pl.col("name").str.contains(GUEST_HINT), is_made_column())
    merged = set(graph.aliases["id"])
    leads = {
        key: lead
        for key, name in sorted(suspects.select("id", "name").iter_rows())
        if (lead := lead_artist(name)) != name and made_artist_id(lead) not in merged
    }
    if not leads:
        return graph
    directory = Directory(graph)
    joint = {key: directory.artists.pop(key) for key in leads}
    directory.index(join=False)
    into = {}
    for key, lead in leads.items():
        # The MBID is the lead artist's own if it once joined that name to the credit.
        learned = (made_artist_id(lead) + end for end in (LEARNED, LEARNED_PRIVATELY))
        own = [a for a in learned if a in directory.aliases and directory.aliases[a].artist == key]
        for alias in own:
            del directory.aliases[alias]
        mention = Artist(lead, joint[key].mbid if own else None, joint[key].origin)
        into[key] = directory.resolve(mention, trusted=False)
    return reassign_artists(directory.write_to(graph), into)


def _split_placeholders(graph: Listening) -> Listening:
    """Give each listener of a placeholder one of their own."""
    made = graph.artists.filter(is_made_column(), ~is_in("id", graph.aliases["artist"]))
    made = made.filter(pl.col("name").is_in(find_placeholders(made["name"]).implode()))
    if made.is_empty():
        return graph
    with_ids = is_in("artist", made["id"]) & ~is_made_column()
    if (changed := graph.songs.filter(with_ids)).height:
        songs = graph.songs.with_columns(pl.when(~with_ids).then("artist"))
        graph = graph.replace(
            listens=graph.listens.with_columns(
                pl.when(~is_in("song", changed["id"])).then("artist")
            )
        )
        graph = with_catalogue(graph, songs, songs.clear())
    pairs = graph.artist_plays.join(made.rename({"id": "artist"}), "artist")
    own = ids(map(made_placeholder_id, pairs["name"], pairs["user"]))
    pairs = pairs.with_columns(id=own, mbid=None).filter(pl.col("id") != pl.col("artist"))
    if pairs.is_empty():
        return graph
    songs = graph.song_plays.join(graph.songs.rename({"id": "song"}), "song")
    songs = songs.join(pairs.select("user", "artist", new_artist="id"), ["user", "artist"])
    new = songs.with_columns(artist="new_artist", mbid=None)
    new = new.with_columns(id=song_ids(new, graph.songs, played=()))
    graph = graph.replace(
        artists=combine_records(graph.artists, table("artists", pairs)),
        songs=combine_records(graph.songs, table("songs", new)),
    )
    none = pl.lit(None, Id)
    moves = [
        songs.select("user", "artist", "song", "new_artist", new_song=new["id"]),
        pairs.select("user", "artist", song=none, new_artist="id", new_song=none),
    ]
    graph = without_unused(move_plays(graph, stack(moves)), songs["song"], pairs["artist"])
    return respell(graph, distinct([songs["song"], pairs["artist"]]))
