"""Leave out the MBIDs by which one member's mis-tagged files would join everybody's music.

The operator can look at a file before loading it. Nobody looks at what a member sends.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.names import lead_artist, loose_keys, may_be_one_title, name_key
from graphrec.data.tables import Listening, Text
from graphrec.ingest.merging.frames import look_up
from graphrec.ingest.readers.batch import Part


def drop_rash_mbids(graph: Listening, parts: Sequence[Part]) -> list[Part]:
    """Without an MBID that another title has, or another artist where both names are known."""
    artists = pl.concat([rows.select("mbid", "name") for rows in (graph.artists, graph.aliases)])
    titles = look_up(graph.recordings["song"], graph.songs["id"], graph.songs["title"])
    songs = pl.concat(
        [
            graph.songs.select("mbid", name="title"),
            graph.recordings.select(pl.col("mbid").cast(Text), name=pl.coalesce("name", titles)),
        ],
        how="vertical_relaxed",
    )
    known: set[str] = set()

    def may_be_one_artist(holder: str, credit: str) -> bool:
        if loose_keys(holder) & loose_keys(name := lead_artist(credit)):
            return True
        if not known:
            known.update(map(name_key, artists["name"].drop_nulls()))
        return name_key(name) not in known

    parts = _drop_claims(parts, "artist", artists, may_be_one_artist)
    return _drop_claims(parts, "song", songs, may_be_one_title)


def _drop_claims(
    parts: Sequence[Part], level: str, stored: pl.DataFrame, agree: Callable[[str, str], bool]
) -> list[Part]:
    """A stored name holds its MBID, or else the first that claims it."""
    holders: dict[str, list[str]] = {}
    kept = []
    for part in parts:
        if (mbid := f"{level}_mbid") in (rows := part.rows) and level in rows:
            claims = rows.select(mbid, level).drop_nulls().unique(maintain_order=True).cast(Text)
            held = stored.drop_nulls().filter(pl.col("mbid").is_in(claims[mbid].implode()))
            holders |= dict(held.group_by("mbid").agg("name").rows())
            rash = [
                f"{key} {name}"
                for key, name in claims.rows()
                if name not in (names := holders.setdefault(key, [name]))
                and not any(agree(holder, name) for holder in names)
            ]
            is_rash = pl.concat_str(mbid, level, separator=" ").is_in(rash).fill_null(False)
            rows = rows.with_columns(pl.when(~is_rash).then(mbid)) if rash else rows
        kept.append(replace(part, rows=rows))
    return kept
