"""Which one artist a row counts for, where its credit names several or nobody."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.names import GUEST_HINT, PLACEHOLDER_MBIDS, is_placeholder, lead_artist
from graphrec.data.tables import Id, Listening, Text
from graphrec.ingest.merging.frames import ids, is_in, map_texts, stack
from graphrec.ingest.merging.ids import made_artist_id, trusts_mbids
from graphrec.ingest.merging.titles import loose_titles, name_keys
from graphrec.ingest.readers.batch import CREDIT_SEPARATOR, Part


def with_lead_artists(graph: Listening, parts: Sequence[Part]) -> list[Part]:
    """The parts with one name in `artist`. What comes with an id, or was merged by hand, stays.

    A placeholder is each listener's own, so its rows get that user in `artist_listener`.
    """
    merged = set(graph.aliases["id"])
    parts = [_drop_guests(part, merged) for part in parts]
    parts = [_choose_from_credit(part, graph, parts) for part in parts]
    return [_mark_placeholders(part, merged) for part in parts]


def _has_only_name(rows: pl.DataFrame) -> pl.Expr:
    return pl.col("artist_id").is_null() if "artist_id" in rows else pl.lit(True)


def _drop_guests(part: Part, merged: set[str]) -> Part:
    def shorten(name: str) -> str:
        return name if made_artist_id(name) in merged else lead_artist(name)

    rows = part.rows
    if "artist" not in rows:
        return part
    if (leads := map_texts(rows["artist"], shorten, GUEST_HINT)).equals(rows["artist"]):
        return part
    is_joint = _has_only_name(rows) & pl.col("artist").ne_missing(leads)
    columns = [pl.when(is_joint).then(leads).otherwise("artist").alias("artist")]
    if "artist_mbid" in rows and not trusts_mbids(part.source):
        columns.append(pl.when(~is_joint).then("artist_mbid"))  # it was found for the whole credit
    return replace(part, rows=rows.with_columns(columns))


def _choose_from_credit(part: Part, graph: Listening, parts: Sequence[Part]) -> Part:
    """Of artists in no telling order, take one who has the song in the load, or in the graph."""
    rows = part.rows
    if not {"credit", "artist", "song"} <= set(rows.columns):
        return part
    joint = rows.select("credit", "artist", "song").drop_nulls().unique()
    options = split_credits(joint)
    options = options.with_columns(title=loose_titles(options["song"]))

    def having(owners: pl.DataFrame) -> pl.Expr:
        owners = owners.drop_nulls()
        owners = owners.filter(name_keys(owners["artist"]).is_in(options["key"].implode()))
        pairs = owners.select(key=name_keys(owners["artist"]), title=loose_titles(owners["song"]))
        return pl.struct("key", "title").is_in(pairs.to_struct().implode())

    stored = graph.songs.join(list_names(graph), "artist").select(artist="name", song="title")
    loaded = stack([joint.clear().drop("credit"), *map(_list_sole_credits, parts)])
    in_load, in_graph = having(loaded), having(stored)
    # The reader's choice may have the song only because it was chosen before.
    was_guess = in_graph & (pl.col("name") == pl.col("artist").cast(Text))
    options = options.sort(~in_load, ~in_graph, was_guess, maintain_order=True)
    chosen = options.unique(joint.columns, keep="first").select(*joint.columns, "name")
    leads = rows.join(chosen, joint.columns, "left", maintain_order="left")["name"].cast(Id)
    return replace(part, rows=rows.with_columns(artist=pl.coalesce(leads, "artist")))


def split_credits(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row once for each `name` in its `credit`, in that order, with the name's `key`."""
    names = pl.col("credit").cast(Text).str.split(CREDIT_SEPARATOR)
    rows = rows.with_columns(name=names).explode("name")
    rows = rows.filter(~pl.col("name").is_in(find_placeholders(rows["name"]).implode()))
    return rows.with_columns(name_keys(rows["name"]))


def list_names(graph: Listening) -> pl.DataFrame:
    """Each `name` that an `artist` goes by."""
    return stack(
        [graph.artists.select("name", artist="id"), graph.aliases.select("name", "artist")]
    )


def _list_sole_credits(part: Part) -> pl.DataFrame:
    rows = part.rows
    if not {"artist", "song"} <= set(rows.columns):
        return pl.DataFrame()
    sole = rows.filter(pl.col("credit").is_null()) if "credit" in rows else rows
    return sole.select("artist", "song").unique()


def find_placeholders(names: pl.Series) -> pl.Series:
    """The distinct names of a column that stand for nobody."""
    names = (distinct_ids(names) if names.dtype == Id else names.unique()).drop_nulls()
    return names.filter(pl.Series(map(is_placeholder, names), dtype=pl.Boolean))


def _mark_placeholders(part: Part, merged: set[str]) -> Part:
    rows = part.rows
    no_mbid = is_in("artist_mbid", ids(PLACEHOLDER_MBIDS))
    found = find_placeholders(rows["artist"]) if "artist" in rows else ids([])
    if names := [name for name in found if made_artist_id(name) not in merged]:
        is_nobody = is_in("artist", ids(names)) & _has_only_name(rows)
        rows = rows.with_columns(artist_listener=pl.when(is_nobody).then(_get_listener(rows)))
        no_mbid |= pl.col("artist_listener").is_not_null()
    if "artist_mbid" in rows:
        rows = rows.with_columns(pl.when(~no_mbid).then("artist_mbid"))
    if names and "song_id" in rows:  # such a song is everybody's, and cannot be one user's artist's
        is_named = pl.col("artist_listener").is_null() | pl.col("song_id").is_null()
        rows = rows.with_columns(pl.when(is_named).then(pl.col("artist", "artist_listener")))
    return replace(part, rows=rows)


def _get_listener(rows: pl.DataFrame) -> pl.Expr:
    nobody = pl.lit("", Id)
    return pl.coalesce("user", nobody) if "user" in rows else nobody
