"""Tell artists of one name apart by their songs, for rows that have no trusted MBID."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.tables import Listening, Text
from graphrec.ingest.merging.frames import anti_join, is_in, stack
from graphrec.ingest.merging.ids import trusts_mbids
from graphrec.ingest.merging.titles import title_keys
from graphrec.ingest.readers.batch import Part


def is_certain(part: Part) -> pl.Series:
    """For each row, whether an id or a trusted MBID says who its artist is."""
    columns = ["artist_id", "artist_mbid"] if trusts_mbids(part.source) else ["artist_id"]
    tests = [part.rows[column].is_not_null() for column in columns if column in part.rows]
    return pl.select(pl.any_horizontal(pl.repeat(False, part.rows.height), *tests)).to_series()


def assign_by_song(
    graph: Listening, namesakes: pl.DataFrame, parts: Sequence[Part], resolved: Sequence[Part]
) -> list[Part]:
    """`resolved`, where a row whose artist lacks its song goes to a namesake who has it.

    `namesakes` has the columns `artist` and `other`.
    """
    has_namesake, settled = is_in("artist", namesakes["artist"]), list(resolved)
    titled = [
        at for at, part in enumerate(resolved) if {"artist", "song"} <= set(part.rows.columns)
    ]
    if namesakes.is_empty() or not titled:
        return settled

    def list_songs(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(has_namesake).select("artist", "song").drop_nulls().unique()
        return rows.with_columns(title_keys(rows["song"]))

    certain = {at: is_certain(parts[at]) for at in titled}
    stored = list_songs(graph.songs.rename({"title": "song"})).drop("song")
    loaded = stack(
        [list_songs(resolved[at].rows.filter(certain[at])).drop("song") for at in titled]
    )
    for at in titled:
        rows = resolved[at].rows
        wanted, moves = list_songs(rows.filter(~certain[at])), []
        for owners in (loaded, stored):
            wanted = anti_join(wanted, owners, owners.columns)
            found = wanted.join(namesakes, "artist").join(
                owners.rename({"artist": "other"}), ["other", "key"]
            )
            moves.append(
                found.sort(pl.col("other").cast(Text)).unique(["artist", "song"], keep="first")
            )
            wanted = anti_join(wanted, found, ["artist", "song"])
        if (moved := stack(moves)).height:
            pair = ["artist", "song"]
            other = rows.select(pair).join(moved, pair, "left", maintain_order="left")["other"]
            artist = pl.coalesce(pl.when(~certain[at]).then(other), "artist")
            settled[at] = replace(resolved[at], rows=rows.with_columns(artist=artist))
    return settled
