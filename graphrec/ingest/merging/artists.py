"""Give each row of a load the id of its artist."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from graphrec.data.names import name_key
from graphrec.data.tables import Listening
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.directory import Alias, Artist, Directory
from graphrec.ingest.merging.frames import distinct, ids, is_in
from graphrec.ingest.merging.ids import refuse_other_names, refuse_shared_ids, trusts_mbids
from graphrec.ingest.merging.mentions import mentions_in, with_resolved
from graphrec.ingest.merging.namesakes import assign_by_song
from graphrec.ingest.merging.reassigning import reassign_artists
from graphrec.ingest.merging.spellings import record_spellings
from graphrec.ingest.readers.batch import Part

_DECLARED = ("artist_id", "artist", "artist_mbid", "origin")
COLUMNS = ("artist_id", "artist", "artist_mbid", "artist_listener")


def add_artists(
    graph: Listening, parts: Sequence[Part], users: pl.Series, skipped: Counter[str]
) -> tuple[Listening, list[Part]]:
    """The parts come back with an id in `artist`, null in a tag of an unknown id."""
    mentions = mentions_in(parts, COLUMNS, "artists")
    if mentions.is_empty():
        return graph, list(parts)
    declared = mentions.drop_nulls("artist_id").filter(
        (pl.col("table") != "tags") | pl.col("artist").is_not_null()
    )
    refuse_shared_ids("artist", graph.artists, declared.rename({"artist_id": "id"}))

    stored = graph.artist_plays.filter(is_in("user", users))["artist"]
    played = set(distinct([stored, declared.filter(pl.col("table") == "listens")["artist_id"]]))
    directory = Directory(graph, played)
    named = _declare(directory, declared)
    by_name = mentions["artist_id"].has_nulls()
    joined = directory.index(join=named) if named or by_name else {}
    trusted = pl.Series([trusts_mbids(part.source) for part in parts]).gather(mentions["part"])

    def resolve(
        key: str | None,
        name: str | None,
        mbid: str | None,
        user: str | None,
        origin: str,
        trusted: bool,
    ) -> str | None:
        if key is not None:
            key = directory.current(key)
            return key if key in directory.artists else None
        if user is not None:
            return directory.resolve_placeholder(Artist(name, None, origin), user)
        key = directory.resolve(Artist(name, mbid, origin), trusted=trusted)
        if mbid and trusted and not origin:
            directory.prefer(key)
        return key

    # Those with an MBID go first, so that the other names under it are known to the rest.
    mentions = mentions.with_columns(trusted=trusted).sort(
        pl.col("artist_mbid").is_null(), ~pl.col("trusted"), maintain_order=True
    )
    found = ids(resolve(*row) for row in mentions.select(*COLUMNS, "origin", "trusted").iter_rows())
    resolved = with_resolved(parts, mentions.with_columns(id=found), COLUMNS, "artist")
    merged = reassign_artists(directory.write_to(graph), joined)
    resolved = assign_by_song(merged, directory.list_namesakes(), parts, resolved)
    reasons.count_catalogue(resolved, "artist", graph.artists, merged.artists, skipped)
    return record_spellings(graph, merged, parts, resolved), resolved


def _declare(directory: Directory, declared: pl.DataFrame) -> bool:
    """Enter the artists who come with an id. Tells whether any got a new name or MBID."""
    named, seen, contested = False, set(), []
    for key, name, mbid, origin in declared.select(_DECLARED).iter_rows():
        if key in directory.aliases:
            continue
        artist = directory.artists.setdefault(key, Artist(None, None, origin))
        before = artist.name, artist.mbid
        if name and artist.name and origin != artist.origin and (key, origin) not in seen:
            contested.append((key, artist.name, name))
        if name and not artist.name:
            artist.name = name
        elif name and artist.name and (origin or not artist.origin):
            other = name
            if (key, origin) not in seen:
                other, artist.name = artist.name, name
            if name_key(other) != name_key(artist.name):
                directory.add_alias(Alias(other, None, key), origin)
                named = True
        if name:
            seen.add((key, origin))
        artist.mbid = artist.mbid or mbid
        artist.origin = artist.origin or origin
        named |= before != (artist.name, artist.mbid)
    refuse_other_names("artist", contested)
    return named
