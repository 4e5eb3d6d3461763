"""Changes that a user asks for by hand."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.errors import NotFoundError, SettingError
from graphrec.ingest.merging import spellings
from graphrec.ingest.merging.directory import Alias, Directory
from graphrec.ingest.merging.folding import fold_artists, rename_songs
from graphrec.ingest.merging.frames import anti_join, distinct, ids, is_in, semi_join, stack
from graphrec.ingest.merging.ids import LEARNED, LEARNED_PRIVATELY, is_made, made_song_ids
from graphrec.ingest.merging.library import attach_library, detach_library
from graphrec.ingest.merging.playlists import drop_playlists_of, withdraw_reasons
from graphrec.ingest.merging.recordings import find_new_titles, withdraw_recordings
from graphrec.ingest.merging.titles import title_keys
from graphrec.ingest.merging.variants import respell
from graphrec.runtime.progress import notice

_ARTIST_USES = ("artist_plays", "songs", "taggings", "hides", "loves", "skips")


def merge_artists(listening: Listening, keep: str, drop: str) -> Listening:
    """Make `drop` an alias of `keep`, who gets their plays, songs and tags. Both are ids."""
    return merge_artist_pairs(listening, [(keep, drop)])


def merge_artist_pairs(listening: Listening, pairs: Iterable[tuple[str, str]]) -> Listening:
    """`merge_artists` for each `keep` and `drop`. An id that was dropped means whom it joined."""
    known, into = set(listening.artists["id"]), dict[str, str]()
    for keep, drop in pairs:
        for key in (keep, drop):
            if key not in known:
                raise NotFoundError(f"No artist has the id {key!r}.")
        if keep == drop:
            raise SettingError(
                f"Both names lead to the artist {keep!r}: there is nothing to merge."
            )
        keep, drop = into.get(keep, keep), into.get(drop, drop)
        if keep != drop:
            into = {old: keep if new == drop else new for old, new in into.items()} | {drop: keep}
    library, listening = listening, detach_library(listening, keep={*into, *into.values()})
    dropped = listening.artists.filter(is_in("id", ids(into)))
    listening = spellings.with_names_kept(listening, dropped.drop_nulls("origin"))
    tagged = dropped.filter(is_in("id", library.tracks["artist"])).with_columns(mbid=None)
    listening = spellings.with_names_kept(listening, tagged)  # the library's files bear them
    aliases = table("aliases", dropped.with_columns(artist="id"))
    merged = fold_artists(listening.replace(aliases=stack([listening.aliases, aliases])), into)
    return attach_library(merged, library)


def replace_library(graph: Listening, library: Listening) -> Listening:
    """The graph with the tracks and folders of `library`, less what only other tracks brought."""
    new = attach_library(detach_library(graph), library)
    left = [
        anti_join(graph.tracks.filter(f"own_{level}"), new.tracks, [level])[level]
        for level in ("song", "artist")
    ]
    return without_unused(new, *left) if any(map(len, left)) else new


def without_user(listening: Listening, user: str) -> Listening:
    """Remove a user, and the artists, songs, names and MBIDs that nobody else brought.

    What a research set brought stays, unless the user belongs to that set.
    """
    row = listening.users.filter(pl.col("id") == user)
    if row.is_empty():
        raise NotFoundError(f"No user has the id {user!r}.")
    library, listening = listening, detach_library(drop_playlists_of(listening, ids([user])))
    theirs = is_in("user", ids([user]))
    tables = {name: rows for name, rows in listening.tables().items() if "user" in rows}
    own = pl.concat([rows.filter(theirs) for rows in tables.values()], how="diagonal")
    del tables["spellings"]  # `drop_traces` needs their rows
    rest = listening.replace(**{name: rows.filter(~theirs) for name, rows in tables.items()})
    rest = rest.replace(
        users=rest.users.filter(pl.col("id") != user),
        friendships=rest.friendships.filter(pl.col("friend") != user),
    )
    return attach_library(drop_traces(rest, own, row["origin"][0]), library)


def drop_traces(graph: Listening, removed: pl.DataFrame, origin: str | None) -> Listening:
    """Remove what only the `removed` rows brought. They have a `user`, an `artist` and a `song`.

    Of what research sets brought, only that of `origin` may go.
    """
    private = pl.col("origin").is_null() | pl.col("origin").eq_missing(origin)
    touched = distinct([removed["artist"]]).drop_nulls()
    gone = anti_join(removed, spellings.users_of(graph, touched), spellings.PAIR)
    withdrawn = semi_join(graph.spellings, gone, spellings.PAIR)
    songs = distinct([removed["song"]])
    graph = withdraw_reasons(withdraw_recordings(graph, removed), removed)
    graph = without_unused(
        graph.replace(spellings=anti_join(graph.spellings, gone, spellings.PAIR)),
        graph.songs.filter(is_in("id", songs), private)["id"],
        graph.artists.filter(is_in("id", touched), private)["id"],
    )
    retitled = find_new_titles(graph, songs)
    new_ids = made_song_ids(retitled["artist"], title_keys(retitled["title"]))
    graph = rename_songs(graph, retitled.with_columns(new=new_ids))
    after = _drop_spellings(graph, distinct([gone["artist"]]).drop_nulls(), withdrawn)
    renamed = anti_join(after.artists, graph.artists, ["id"])["id"]
    return respell(after, distinct([gone["artist"], renamed, songs, new_ids]))


def without_unused(graph: Listening, songs: pl.Series, artists: pl.Series) -> Listening:
    """Remove those of `songs` and `artists` to which nothing refers."""
    played = distinct(
        rows["song"] for rows in (graph.song_plays, graph.song_hides, graph.song_loves)
    )
    graph = graph.replace(songs=graph.songs.filter(~is_in("id", songs) | is_in("id", played)))
    used = distinct(getattr(graph, name)["artist"] for name in _ARTIST_USES)
    kept = graph.artists.filter(~is_in("id", artists) | is_in("id", used))
    theirs = is_in("artist", kept["id"])
    return graph.replace(
        artists=kept,
        aliases=graph.aliases.filter(theirs),
        spellings=graph.spellings.filter(theirs),
        recordings=graph.recordings.filter(is_in("song", graph.songs["id"])),
    )


def _drop_spellings(graph: Listening, artists: pl.Series, withdrawn: pl.DataFrame) -> Listening:
    """Drop the names and MBIDs of `artists` that nobody supplies any longer.

    Format 1 did not record who supplied what. What has no record goes too, unless it came with an
    id or a research set.
    """
    supplied = _keys_by_artist(spellings.expand_spellings(graph, artists))
    taken_back, touched = _keys_by_artist(withdrawn), set(artists)
    directory = Directory(graph)

    def stays(artist: str, key: str | None, public: bool) -> bool:
        return key in supplied[artist] or (public and key not in taken_back[artist])

    successors: dict[str, str] = {}
    for key, alias in sorted(directory.aliases.items()):
        if alias.artist not in touched or key.endswith(LEARNED) > key.endswith(LEARNED_PRIVATELY):
            continue
        name, public = spellings.key_of(key, alias.name), not is_made(key)
        if not stays(alias.artist, alias.mbid, public):
            alias.mbid = None
        if stays(alias.artist, name, public):
            successors.setdefault(alias.artist, key)
            continue
        del directory.aliases[key]
        if alias.mbid:
            directory.add_alias(Alias(None, alias.mbid, alias.artist), None)
        if not key.endswith(LEARNED) and name not in taken_back[alias.artist]:
            notice(
                f"The graph does not record who brought the merged name {alias.name!r}, so it is "
                "forgotten too. If a later load brings it back, merge it again."
            )

    renamed = {}
    for key in sorted(touched & directory.artists.keys()):
        artist = directory.artists[key]
        if not stays(key, artist.mbid, bool(artist.origin) or not is_made(key)):
            artist.mbid = None
        unused = not artist.origin and spellings.key_of(key, artist.name) not in supplied[key]
        if unused and key in successors:
            alias = directory.aliases.pop(successors[key])
            artist.name, artist.mbid = alias.name, alias.mbid or artist.mbid
            renamed[key] = successors[key].removesuffix(LEARNED_PRIVATELY)
            directory.artists.setdefault(renamed[key], directory.artists.pop(key))
    return spellings.compact_spellings(fold_artists(directory.write_to(graph), renamed))


def _keys_by_artist(rows: pl.DataFrame) -> dict[str, set[str]]:
    keys = defaultdict(set)
    for artist, key in rows.select("artist", "key").unique().iter_rows():
        keys[artist].add(key)
    return keys
