"""Move a user's stored plays to the artist whom a load shows to be theirs.

The plays were credited with less to go on: a name without an MBID, or an older release's rules.
"""

from collections.abc import Sequence

import polars as pl

from graphrec.data.names import is_placeholder, lead_artist
from graphrec.data.sources import EXPORTS, is_from
from graphrec.data.tables import Count, Id, Listening, Text, table
from graphrec.ingest.merging.frames import anti_join, ids, is_in, look_up, semi_join, stack
from graphrec.ingest.merging.ids import is_made_column, is_personal
from graphrec.ingest.merging.namesakes import is_certain
from graphrec.ingest.merging.timed import unpack
from graphrec.ingest.merging.titles import look_up_keys, name_keys
from graphrec.ingest.merging.upgrading import find_placeholder_mbids
from graphrec.ingest.readers.batch import Part

_ITEM = ["user", "artist", "song"]
_NEW = {"artist": "new_artist", "song": "new_song"}
_MOVE = [*_ITEM, *_NEW.values()]


def find_moves(
    before: Listening, graph: Listening, parts: Sequence[Part], resolved: Sequence[Part]
) -> pl.DataFrame:
    """The argument of `move_plays`. `graph` is `before` with the load's artists and songs.

    `parts` are as they were read, and `resolved` has their ids.
    """
    needed = {*_ITEM, "time", "credit"}
    loads = [
        (part, table("listens", twin.rows.select(pl.col(needed & set(twin.rows.columns)))))
        for part, twin in zip(parts, resolved, strict=True)
        if part.table == "listens" and "artist" in part.rows and graph.artist_plays.height
    ]
    return list_moves(
        [_match_songs(graph, _find_former_artists(before, graph, *load)) for load in loads],
        [_match_listens(graph, part.source, rows) for part, rows in loads if is_personal(part)],
        [rows for _, rows in loads],
    )


def find_backup_moves(backup: Listening, graph: Listening) -> pl.DataFrame:
    """The moves that give a backup's listens the artists under whom the graph has them."""
    reports = unpack(graph.listens.filter(is_in("user", backup.listens["user"].unique())))
    exports = reports.filter(is_from(*EXPORTS)).partition_by("source", as_dict=True)
    matches = [_match_listens(backup, source, rows) for (source,), rows in exports.items()]
    return list_moves([], matches, [reports])


def list_moves(
    items: Sequence[pl.DataFrame], listens: Sequence[pl.DataFrame], right: Sequence[pl.DataFrame]
) -> pl.DataFrame:
    """A listen takes all plays of its song along, unless some of those are known to be `right`."""
    if not any(rows.height for rows in (*items, *listens)):
        return _no_moves().drop("stamp")
    single = stack([_no_moves(), *listens])
    whole = stack([*items, single.select(_MOVE)]).unique(_ITEM, keep="first", maintain_order=True)
    for rows in right:
        whole = anti_join(whole, rows, _ITEM)
        single = anti_join(single, rows.with_columns(stamp="time"), [*_ITEM, "stamp"])
    single = anti_join(single, whole, _ITEM).unique([*_ITEM, "time"]).drop("stamp")
    return pl.concat([whole, single], how="diagonal")


def _no_moves() -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(_MOVE, Id) | {"time": Count, "stamp": Count})


def select_vacated(moves: pl.DataFrame) -> pl.DataFrame:
    """The items that may go once the moves leave them unused: those with no id from a file."""
    return moves.select("user", *(pl.when(is_made_column(level)).then(level) for level in _NEW))


def _find_former_artists(
    before: Listening, graph: Listening, part: Part, rows: pl.DataFrame
) -> pl.DataFrame:
    """The load's rows, each with a played `artist` who answered to its name as it was written."""
    rows = rows.select(*_ITEM, name=part.rows["artist"], certain=is_certain(part))
    if "artist_id" in part.rows:
        rows = rows.filter(part.rows["artist_id"].is_null())
    rows = rows.filter(is_in("user", graph.artist_plays["user"].unique())).rename(_NEW)
    names = rows.select("name", "new_artist").drop_nulls().unique()
    names = names.with_columns(name_keys(names["name"]))
    played = graph.artists.filter(is_in("id", graph.artist_plays["artist"].unique()))
    joined = semi_join(before.aliases, find_placeholder_mbids(before), ["artist"])
    bearers = stack([played.select("name", artist="id"), joined.select("name", "artist")])
    bearers = bearers.select(name_keys(bearers["name"]), "artist")
    names = names.join(bearers, "key").filter(pl.col("artist") != pl.col("new_artist"))
    if names.is_empty():
        return _no_moves()
    rows = (
        semi_join(rows, names, ["name", "new_artist"]).unique().join(names, ["name", "new_artist"])
    )
    new_names = look_up(rows["new_artist"], graph.artists["id"], graph.artists["name"])
    people = graph.users.filter(pl.col("origin").is_null())["id"]
    namesakes = rows.filter("certain", name_keys(new_names) == pl.col("key"), is_in("user", people))
    # What the user's own MBID gave to one namesake is not the other's.
    unsure = anti_join(namesakes, before.spellings.filter("trusted"), ["user", "artist"])
    credits = (name for name in names["name"] if is_placeholder(name) or lead_artist(name) != name)
    reread = rows.filter(is_in("name", ids(credits)) | is_in("artist", joined["artist"]))
    return stack([reread, unsure])


def _match_songs(graph: Listening, rows: pl.DataFrame) -> pl.DataFrame:
    """A move for each row whose user has its title, or its lack of one, under the former artist."""
    if rows.is_empty():
        return _no_moves()
    alone = rows.filter(pl.col("new_song").is_null()).with_columns(song=pl.lit(None, Id))
    songs = graph.songs.filter(is_in("artist", rows["artist"])).select("artist", song="id")
    played = graph.song_plays.join(songs, "song")
    played = played.with_columns(look_up_keys(played["song"], graph.songs))
    rows = rows.with_columns(look_up_keys(rows["new_song"], graph.songs))
    return stack([alone.select(_MOVE), rows.join(played, ["user", "artist", "key"]).select(_MOVE)])


def _match_listens(graph: Listening, source: str, rows: pl.DataFrame) -> pl.DataFrame:
    """A move for each listen that the same source gave before, at `stamp`, under another artist."""
    stored = graph.listens.filter(is_in("user", rows["user"].unique())).drop_nulls(["song", "time"])
    if stored.is_empty():
        return _no_moves()
    others = stored.drop_nulls("duplicates").select(*_ITEM, "duplicates", kept="time")
    others = others.explode("duplicates").unnest("duplicates")
    columns = [*_ITEM, "time", "kept"]
    is_earlier = (pl.col("source").cast(Text) == source) & pl.col("recredited").is_null()
    reports = (stored.with_columns(kept="time"), others)
    stored = stack([side.filter(is_earlier).select(columns) for side in reports])
    rows = rows.filter(pl.col("credit").is_null())  # a guess corrects nothing
    rows = anti_join(rows.select(*_ITEM, "time").drop_nulls(), stored, [*_ITEM, "time"])
    pairs = stored.join(rows.rename(_NEW), ["user", "time"])
    pairs = pairs.select(*_MOVE, time="kept", stamp="time").unique()
    keys = [look_up_keys(pairs[column], graph.songs) for column in ("song", "new_song")]
    return pairs.filter(keys[0] == keys[1], pl.col("artist") != pl.col("new_artist"))
