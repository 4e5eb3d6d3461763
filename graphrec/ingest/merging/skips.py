"""Keep the plays that were cut short, apart from the listens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import polars as pl

from graphrec.data.names import bare_title, name_key
from graphrec.data.tables import Count, Id, Listening, table
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.frames import look_up, stack
from graphrec.ingest.merging.timed import CLOCK
from graphrec.ingest.readers.batch import Part

_SONG = ("song", "song_id", "song_mbid")


def split_skips(parts: Sequence[Part]) -> list[Part]:
    """The parts, with their skips in parts of the table `skips`, which name no songs."""
    split = []
    for part in parts:
        if "skipped" not in part.rows:
            split.append(part)
            continue
        is_skip = part.rows["skipped"].fill_null(False)
        plays, skips = (part.rows.drop("skipped").filter(rows) for rows in (~is_skip, is_skip))
        if "song" in skips:
            skips = skips.with_columns(title=_checksum_titles(skips["song"]))
        split += [
            replace(part, rows=plays),
            replace(part, table="skips", rows=skips.drop(_SONG, strict=False)),
        ]
    return [part for part in split if part.rows.height]


def _checksum_titles(titles: pl.Series) -> pl.Series:
    known = titles.drop_nulls().unique()
    sums = [crc32(name_key(bare_title(title)).encode()) for title in known]
    return look_up(titles, known, pl.Series(sums, dtype=Count))


def add_skips(graph: Listening, parts: Sequence[Part], skipped: Counter[str]) -> Listening:
    """The graph with the parts' skips, which have ids in `artist`. None counts as a stored row."""
    given = []
    for part in parts:
        reason = reasons.SKIP_BY_HAND if part.source == "rockbox" else reasons.SKIP
        skipped[reason] += part.rows.height
        given.append(table("skips", part.rows.with_columns(source=pl.lit(part.source, Id))))
    if not given:
        return graph
    return graph.replace(
        skips=drop_repeated_skips(stack([*given, graph.skips]).drop_nulls("artist"))
    )


def drop_repeated_skips(skips: pl.DataFrame) -> pl.DataFrame:
    """Each source's skips once. Of equal ones, the first that was read in a given zone stands."""
    same = pl.struct(pl.exclude("time", "utc_offset"), CLOCK)
    zoned_first = skips.sort(pl.col("utc_offset").is_null(), maintain_order=True)
    return zoned_first.filter(same.is_first_distinct())
