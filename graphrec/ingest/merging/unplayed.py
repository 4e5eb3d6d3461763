"""Keep a huge song catalogue from swelling the graph with songs that nobody played."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.tables import Listening
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.edits import without_unused
from graphrec.ingest.merging.frames import distinct, is_in
from graphrec.ingest.readers import dumps
from graphrec.ingest.readers.batch import Part
from graphrec.runtime.progress import notice

MOST_UNPLAYED = 50_000


def trim_catalogues(graph: Listening, parts: Sequence[Part], skipped: Counter[str]) -> list[Part]:
    """A catalogue that comes before any of its songs' plays stays whole, to name them later."""
    trimmed = list(parts)
    for number, part in enumerate(parts):
        if part.table != "songs" or "song_id" not in part.rows:
            continue
        rows = part.rows
        if part.origin and rows.height > MOST_UNPLAYED:
            listens = [p.rows for p in parts if p.table == "listens" and "song_id" in p.rows]
            played = distinct([graph.song_plays["song"], *(frame["song_id"] for frame in listens)])
            wanted = rows.filter(is_in("song_id", played))
            if wanted.height and rows.height - wanted.height > MOST_UNPLAYED:
                skipped[reasons.UNPLAYED] += rows.height - wanted.height
                rows = wanted
        # A song's second track may credit other artists, who would be left with nothing.
        once = rows.filter(pl.col("song_id").is_first_distinct() | pl.col("song_id").is_null())
        skipped[reasons.REPEATED] += rows.height - once.height
        trimmed[number] = replace(part, rows=once)
    return trimmed


def drop_unplayed(graph: Listening, parts: Sequence[Part]) -> Listening:
    """Trim a stored catalogue once the plays of its research set have come."""
    origins = {part.origin for part in parts if part.origin and part.table == "listens"}
    for origin in origins - {dumps.SOURCE}:  # a dump has no catalogue
        songs = graph.songs.filter(pl.col("origin") == origin)
        if songs.height <= MOST_UNPLAYED:
            continue
        unplayed = songs.filter(~is_in("id", distinct_ids(graph.song_plays["song"])))
        if unplayed.height > MOST_UNPLAYED:
            notice(
                f"Dropped {unplayed.height:,} songs of {origin} that nobody played. "
                "Load their catalogue again with any further plays."
            )
            graph = without_unused(graph, unplayed["id"], unplayed["artist"])
    return graph
