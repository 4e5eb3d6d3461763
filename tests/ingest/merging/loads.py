"""Short ways to write a load and to look at its outcome."""

import polars as pl

from graphrec.data.tables import Listening
from graphrec.ingest.merging import merge
from graphrec.ingest.readers.batch import COLUMNS, Batch, Part

NOON = 1_700_000_040  # a whole minute
MIDNIGHT = 1_704_067_200
EMPTY_SCHEMAS = {name: rows.schema for name, rows in Listening().tables().items()}


def part(table, columns, *rows, source="table", origin=None, file=None):
    schema = {column: COLUMNS[table][column] for column in columns.split()}
    return Part(
        table, pl.DataFrame(rows, schema, orient="row"), file or str(rows), origin or source, origin
    )


def listens(columns, *rows, **options):
    return part("listens", columns, *rows, **options)


def export(source, *rows, user="me"):
    """Rows of artist, title and seconds after noon."""
    rows = [(user, artist, title, NOON + seconds) for artist, title, seconds in rows]
    return listens("user artist song time", *rows, source=source)


def catalogue(*rows, origin="hetrec"):
    return part("artists", "artist_id artist", *rows, origin=origin)


def batch(*parts):
    return Batch(list(parts), read=sum(p.rows.height for p in parts if p.table != "private_spans"))


def backup(graph):
    return Batch(backups=[graph], read=sum(rows.height for rows in graph.tables().values()))


def load(*parts, into=None, **options):
    merged = merge(into or Listening(), batch(*parts), **options)
    check_sound(merged.listening)
    assert merged.stored >= 0
    return merged


def in_turn(*parts, into=None, **options):
    graph = into or Listening()
    for one in parts:
        graph = load(one, into=graph, **options).listening
    return graph


def graphs_of_each_order(*loads, into=None):
    """One for each order of these lists of parts. Orders that begin alike share those loads."""
    if not loads:
        yield into
    for at, parts in enumerate(loads):
        graph = load(*parts, into=into).listening
        yield from graphs_of_each_order(*loads[:at], *loads[at + 1 :], into=graph)


def plays(graph, level="artist"):
    return {(user, item): count for user, item, count in graph.plays(level).iter_rows()}


def check_sound(graph):
    """What every graph promises, checked row by row."""
    assert {name: rows.schema for name, rows in graph.tables().items()} == EMPTY_SCHEMAS
    users, artists, songs = (set(t["id"]) for t in (graph.users, graph.artists, graph.songs))
    known = {"user": users, "friend": users, "artist": artists, "song": songs}
    for name, rows in graph.tables().items():
        if rows.is_empty():
            continue
        assert rows.is_unique().all(), name
        assert "id" not in rows or rows["id"].is_unique().all(), name
        for column in known.keys() & set(rows.columns):
            assert set(rows[column].drop_nulls()) <= known[column], (name, column)
    assert not artists & set(graph.aliases["id"])
    assert all(user < friend for user, friend in graph.friendships.iter_rows())

    left = {level: plays(graph, level) for level in ("artist", "song")}
    assert [len(pairs) for pairs in left.values()] == [
        graph.artist_plays.height,
        graph.song_plays.height,
    ]
    artist_of = dict(graph.songs.select("id", "artist").iter_rows())
    for (user, song), count in left["song"].items():
        if artist_of[song]:
            left["artist"][user, artist_of[song]] -= count
    for row in graph.listens.iter_rows(named=True):
        level = "song" if row["song"] else "artist"
        assert not row["song"] or row["artist"] == artist_of[row["song"]]
        if row["time"] is not None:
            left[level][row["user"], row[level]] -= row["plays"]
    assert all(count >= 0 for pairs in left.values() for count in pairs.values())
