"""Delete a listen for good: no export brings it back, however it stamps or credits the play."""

import polars as pl

from graphrec.data.names import hash_names
from graphrec.data.tables import Id, Listening, Text, table
from graphrec.ingest.merging import timed
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import anti_join, stack
from graphrec.ingest.merging.titles import name_keys, with_titles
from graphrec.ingest.merging.totals import recompute_totals


def delete_listens(graph: Listening, listens: pl.DataFrame) -> Listening:
    """The graph without these rows of `listens`, and with a record of each of their reports."""
    records = table("deletions", _with_hashes(timed.unpack(listens), graph))
    graph = graph.replace(deletions=stack([graph.deletions, records]).unique())
    return _remove(graph, listens)


def _remove(graph: Listening, listens: pl.DataFrame) -> Listening:
    rest = graph.replace(listens=anti_join(graph.listens, listens, timed.SAME_LISTEN))
    return drop_traces(recompute_totals(graph, rest), listens, origin=None)


def _with_hashes(reports: pl.DataFrame, graph: Listening) -> pl.DataFrame:
    """The reports with a `digest`: a hash of their song's title, or else of their artist's name."""
    names = graph.artists.join(reports.select(id="artist").unique(), "id")
    names = names.select(
        artist="id", name=name_keys(names["name"].fill_null(names["id"].cast(Text)))
    )
    rows = with_titles(reports, graph.songs).join(names, "artist", "left", maintain_order="left")
    texts = rows["title"].fill_null(rows["name"])
    hashes = {text: hash_names("title", text) for text in texts.unique().drop_nulls()}
    return rows.drop("name", "title").with_columns(digest=texts.replace(hashes).cast(Id))
