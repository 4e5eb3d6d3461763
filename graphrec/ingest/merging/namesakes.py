"""Tell artists of one name apart by their songs, for rows that have no trusted MBID."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.tables import Listening, Text
from graphrec.ingest.merging.frames import anti_join, is_in, semi_join, stack
from graphrec.ingest.merging.ids import trusts_mbids
from graphrec.ingest.merging.recordings import list_other_titles
from graphrec.ingest.merging.timed import unpack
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

    `namesakes` has the columns `artist` and `other`. A row that was loaded before stays put.
    """
    titled = [
        at for at, part in enumerate(resolved) if {"artist", "song"} <= set(part.rows.columns)
    ]
    if namesakes.is_empty() or not titled:
        return list(resolved)
    has_namesake = is_in("artist", namesakes["artist"])
    sure, unsure = [], {}
    for at in titled:
        rows = resolved[at].rows.with_columns(certain=is_certain(parts[at])).with_row_index()
        rows = rows.filter(has_namesake).drop_nulls("song")
        rows = rows.with_columns(title_keys(rows["song"]))
        sure.append(rows.filter("certain").select("artist", "key").unique())
        unsure[at] = rows.filter(~pl.col("certain"))

    songs = graph.songs.filter(has_namesake)
    titles = songs.select("artist", title_keys(songs["title"]), song="id")
    titles = stack([titles, list_other_titles(graph).filter(has_namesake)])
    listens = unpack(graph.listens.filter(has_namesake)).select("user", "time", "song")
    heard = (rows.join(titles, "song") for rows in (listens, graph.song_plays.drop("plays")))
    by_id = songs.select("artist", song_id="id")
    # The best evidence first: the song's id, this very listen, the user's plays of the title, the
    # load's rows with a certain artist, and the graph's songs.
    owners = [rows.drop("song", strict=False) for rows in (by_id, *heard, stack(sure), titles)]

    settled = list(resolved)
    for at, wanted in unsure.items():
        if (moved := _find_owners(wanted, owners, namesakes)).height:
            rows = resolved[at].rows.with_row_index().update(moved, on="index").drop("index")
            settled[at] = replace(resolved[at], rows=rows)
    return settled


def _find_owners(
    wanted: pl.DataFrame, owners: Sequence[pl.DataFrame], namesakes: pl.DataFrame
) -> pl.DataFrame:
    """The `index` and new `artist` of the rows to move.

    Each of `owners` pairs artists with some of a row's columns. The first decides that lists the
    row under its own artist or a namesake.
    """
    moves = []
    for known in (rows for rows in owners if set(rows.columns) <= set(wanted.columns)):
        wanted = anti_join(wanted, known, known.columns)
        options = wanted.join(namesakes, "artist").with_columns(artist="other")
        found = semi_join(options, known, known.columns).sort(pl.col("artist").cast(Text))
        moves.append(found.unique("index", keep="first").select("index", "artist"))
        wanted = anti_join(wanted, found, ["index"])
    return stack(moves)
