"""Changes that a user asks for by hand."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from graphrec.data.names import lead_artist
from graphrec.data.tables import Listening, table
from graphrec.data.vocabulary import LEVELS
from graphrec.errors import NotFoundError, SettingError
from graphrec.ingest.merging import spellings
from graphrec.ingest.merging.directory import Alias, Directory
from graphrec.ingest.merging.frames import anti_join, distinct, ids, is_in, semi_join, stack
from graphrec.ingest.merging.ids import (
    LEARNED,
    LEARNED_PRIVATELY,
    is_made,
    made_song_ids,
    nameless_alias_id,
)
from graphrec.ingest.merging.library import attach_library, detach_library
from graphrec.ingest.merging.playlists import drop_playlists_of, withdraw_reasons
from graphrec.ingest.merging.reassigning import reassign_artists, rename_songs
from graphrec.ingest.merging.recordings import find_new_titles, withdraw_recordings
from graphrec.ingest.merging.titles import title_keys
from graphrec.ingest.merging.variants import respell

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
    listening = _keep_library_names(listening, library, ids({*into, *into.values()}))
    aliases = table("aliases", dropped.with_columns(artist="id"))
    merged = reassign_artists(listening.replace(aliases=stack([listening.aliases, aliases])), into)
    return attach_library(merged, library)


def replace_library(graph: Listening, library: Listening) -> Listening:
    """The graph with the tracks and folders of `library`, less what only other tracks brought."""
    new = attach_library(detach_library(graph), library, graph.tracks)
    left = [
        anti_join(graph.tracks.filter(f"own_{level}"), new.tracks, [level])[level]
        for level in ("song", "artist")
    ]
    return without_unused(new, *left) if any(map(len, left)) else new


def without_user(listening: Listening, user: str, spared: pl.Series | None = None) -> Listening:
    """Remove a user, and the artists, songs, names and MBIDs that nobody else brought.

    What a research set brought stays, unless the user belongs to that set. So do the artists and
    songs `spared`, whose other listeners' plays `listening` need not hold.
    """
    row = listening.users.filter(pl.col("id") == user)
    if row.is_empty():
        raise NotFoundError(f"No user has the id {user!r}.")
    library, listening = listening, detach_library(drop_playlists_of(listening, ids([user])))
    theirs = is_in("user", ids([user]))
    tables = {name: rows for name, rows in listening.tables().items() if "user" in rows}
    own = pl.concat([rows.filter(theirs) for rows in tables.values()], how="diagonal")
    del tables["spellings"]  # `drop_traces` needs their rows
    if spared is not None:
        own = own.with_columns(pl.when(~is_in(level, spared)).then(level) for level in LEVELS)
        kept = listening.spellings.filter(~(theirs & is_in("artist", spared)))
        listening = listening.replace(spellings=kept)
    by_hand = listening.aliases.filter(~pl.col("id").cast(pl.String).str.ends_with(LEARNED))
    merged = by_hand.filter(is_in("artist", own["artist"]))["artist"]
    listening = _keep_library_names(listening, library, merged)
    rest = listening.replace(**{name: rows.filter(~theirs) for name, rows in tables.items()})
    rest = rest.replace(
        users=rest.users.filter(pl.col("id") != user),
        friendships=rest.friendships.filter(pl.col("friend") != user),
    )
    # An artist whom only the library still needs goes with their last track.
    tracks = library.tracks.with_columns(pl.col("own_artist") | is_in("artist", merged))
    return attach_library(drop_traces(rest, own, row["origin"][0]), library.replace(tracks=tracks))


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
    # A merge that involves the library or a research set outlasts the artist's last listener.
    merged = graph.spellings.filter(spellings.IS_KEPT)["artist"]
    graph = without_unused(
        graph.replace(spellings=anti_join(graph.spellings, gone, spellings.PAIR)),
        graph.songs.filter(is_in("id", songs), private)["id"],
        graph.artists.filter(is_in("id", touched), private, ~is_in("id", merged))["id"],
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


def _keep_library_names(graph: Listening, library: Listening, artists: pl.Series) -> Listening:
    """Keep the names that the library's tracks give `artists`, or a merge would come undone."""
    names = library.tracks.filter(is_in("artist", artists)).select(id="artist", name="lead")
    leads = {name: lead_artist(name) for name in names["name"].unique()}
    names = names.unique().with_columns(pl.col("name").replace(leads), mbid=None)
    return spellings.with_names_kept(graph, names)


def _drop_spellings(graph: Listening, artists: pl.Series, withdrawn: pl.DataFrame) -> Listening:
    """Drop the names and MBIDs of `artists` that nobody supplies any longer.

    Format 1 did not record who supplied what. What has no record goes too, unless it came with an
    id or a research set, but later loads still recognise the name.
    """
    # Whoever hides or loves an artist takes the name that the graph shows, and supplies none.
    unmarked = graph.replace(hides=table("hides"), loves=table("loves"))
    supplied = _keys_by_artist(spellings.expand_spellings(unmarked, artists))
    taken_back, touched = _keys_by_artist(withdrawn), set(artists)
    directory = Directory(graph)

    def stays(artist: str, key: str | None, public: bool) -> bool:
        return key in supplied[artist] or (public and key not in taken_back[artist])

    successors: dict[str, str] = {}
    for key, alias in sorted(directory.aliases.items()):
        is_from_a_set = key.endswith(LEARNED) and not key.endswith(LEARNED_PRIVATELY)
        if alias.artist not in touched or is_from_a_set:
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
            directory.aliases[nameless_alias_id(name)] = Alias(None, None, alias.artist)

    renamed = {}
    for key in sorted(touched & directory.artists.keys()):
        artist = directory.artists[key]
        if not stays(key, artist.mbid, bool(artist.origin) or not is_made(key)):
            artist.mbid = None
        # A set that is loaded after a merge gives its origin even to an artist of another name.
        is_public = bool(artist.origin) and not is_made(key)
        is_used = is_public or spellings.key_of(key, artist.name) in supplied[key]
        if not is_used and key in successors:
            alias = directory.aliases.pop(successors[key])
            if alias.mbid and artist.mbid:
                directory.add_alias(Alias(None, artist.mbid, key), None)
            artist.name, artist.mbid = alias.name, alias.mbid or artist.mbid
            renamed[key] = successors[key].removesuffix(LEARNED_PRIVATELY)
            directory.artists.setdefault(renamed[key], directory.artists.pop(key))
    graph = reassign_artists(directory.write_to(graph), renamed)
    # Reassigning notes the old id for those who only hide or love the artist.
    rows = graph.spellings.filter(
        ~(is_in("key", ids(renamed)) & is_in("artist", ids(renamed.values())))
    )
    return spellings.compact_spellings(graph.replace(spellings=rows))


def _keys_by_artist(rows: pl.DataFrame) -> dict[str, set[str]]:
    keys = defaultdict(set)
    for artist, key in rows.select("artist", "key").unique().iter_rows():
        keys[artist].add(key)
    return keys
