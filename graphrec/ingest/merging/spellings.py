"""Who supplied each MBID and each further name of an artist, so that `forget` can take them back.

The table `spellings` has a `key` for each: the MBID, or the id that the name would make. Most
people use an artist's own name and no other, and need no row for that. An MBID is `trusted`
unless its source found it by the name.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging.frames import (
    anti_join,
    distinct,
    ids,
    is_in,
    replace_ids,
    semi_join,
    stack,
)
from graphrec.ingest.merging.ids import made_artist_id, trusts_mbids
from graphrec.ingest.readers.batch import Part

PAIR = ["user", "artist"]
IS_NAME = ~pl.col("is_mbid")
IS_KEPT = pl.col("user").is_null() & pl.col("trusted").is_null()  # see `with_names_kept`


def key_of(artist: str, name: str | None) -> str:
    """The key of an artist's or an alias's name. One without a name goes by its id."""
    return artist if name is None else made_artist_id(name)


def record_spellings(
    before: Listening, graph: Listening, parts: Sequence[Part], resolved: Sequence[Part]
) -> Listening:
    """Note what a load's users call their artists. `resolved` has ids for the names in `parts`."""
    # What a research set supplied is public, whoever else supplies it.
    of_sets = before.artists.drop_nulls(["origin", "mbid"]).select(artist="id", key="mbid")
    public = [anti_join(of_sets.cast(Id), before.spellings, ["artist", "key"])]
    aliased = graph.aliases["artist"].unique()
    names: list[pl.DataFrame] = []
    mbids: list[pl.DataFrame] = []
    for part, twin in zip(parts, resolved, strict=True):
        if "artist" not in twin.rows:
            continue
        rows = part.rows.rename({"artist": "name"}, strict=False).with_columns(twin.rows["artist"])
        if "artist_mbid" in rows:
            given = rows.select(
                *([] if part.origin else {"user"} & {*rows.columns}), "artist", key="artist_mbid"
            )
            given = _rows(given.with_columns(trusted=trusts_mbids(part.source)), is_mbid=True)
            (public if part.origin else mbids).append(given)
        if len(aliased) and part.table in ("listens", "tags"):
            rows = rows.filter(is_in("artist", aliased))
            if "artist_id" in rows:
                keys = _keys(graph, rows["artist_id"])
                names.append(
                    _rows(replace_ids(rows, "artist_id", keys).rename({"artist_id": "key"}))
                )
            if "name" in rows:
                keys = {name: made_artist_id(name) for name in rows["name"].drop_nulls().unique()}
                names.append(_rows(replace_ids(rows, "name", keys).rename({"name": "key"})))
    if not (names or mbids or graph.spellings.height):
        return graph
    rows = stack([expand_spellings(graph, aliased), *names, *mbids])
    for known in public:
        rows = anti_join(rows, known, ["artist", "key"])
    rows = stack([rows, graph.spellings.filter(IS_KEPT)])
    return compact_spellings(graph.replace(spellings=rows))


def with_names_kept(graph: Listening, artists: pl.DataFrame) -> Listening:
    """Make the names and MBIDs in these rows nobody's own, so that no `forget` takes them."""
    names = artists.select(artist="id", key=ids(map(key_of, artists["id"], artists["name"])))
    mbids = artists.select(artist="id", key="mbid")
    return graph.replace(spellings=stack([graph.spellings, _rows(names), _rows(mbids, True)]))


def reassign_spellings(graph: Listening, into: Mapping[str, str]) -> pl.DataFrame:
    """The table's rows once each key of `into` is part of its value. They are not yet compacted."""
    return replace_ids(expand_spellings(graph, ids({*into, *into.values()})), "artist", into)


def expand_spellings(graph: Listening, artists: pl.Series) -> pl.DataFrame:
    """The table, with a row also for those who use only the own name of one of `artists`."""
    pairs = anti_join(users_of(graph, artists), graph.spellings.filter(IS_NAME), PAIR)
    own = replace_ids(pairs.with_columns(key="artist"), "key", _keys(graph, pairs["artist"]))
    return stack([graph.spellings, _rows(own)])


def compact_spellings(graph: Listening) -> Listening:
    """The graph without the rows that `expand_spellings` would give back."""
    rows = graph.spellings.unique()
    names = rows.filter(IS_NAME)
    own = replace_ids(names.with_columns(own="artist"), "own", _keys(graph, names["artist"]))
    names = semi_join(names, own.filter(pl.col("key") != pl.col("own")), PAIR)
    return graph.replace(spellings=stack([names, rows.filter("is_mbid")]))


def users_of(graph: Listening, artists: pl.Series) -> pl.DataFrame:
    """Columns `user` and `artist`: who plays, tags, loves or hides each of these."""
    tables = (graph.artist_plays, graph.taggings, graph.hides, graph.loves, graph.skips)
    theirs = is_in("artist", artists)
    found = [(rows.filter(theirs) if rows.height else rows)[PAIR] for rows in tables]
    return stack(found).unique()


def _keys(graph: Listening, artists: pl.Series) -> dict[str, str]:
    """For those of the ids that are an artist's or an alias's."""
    wanted = is_in("id", distinct([artists]))
    records = stack(
        [rows.filter(wanted).select("id", "name") for rows in (graph.artists, graph.aliases)]
    )
    return {key: key_of(key, name) for key, name in records.iter_rows()}


def _rows(rows: pl.DataFrame, is_mbid: bool = False) -> pl.DataFrame:
    rows = table("spellings", rows.with_columns(is_mbid=is_mbid))
    return rows.drop_nulls(["artist", "key"]).unique()
