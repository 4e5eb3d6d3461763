"""The distinct ways in which a load refers to artists or songs: far fewer than its rows."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.tables import Count, Id, Text
from graphrec.ingest.merging.frames import look_up
from graphrec.ingest.readers.batch import Part


def mentions_in(parts: Sequence[Part], columns: Sequence[str], catalogue: str) -> pl.DataFrame:
    """The distinct values of `columns` in each part, the most trusted first.

    A research set comes before other files, a catalogue before listens, and a common spelling
    before a rare one.
    """
    schema = dict.fromkeys(columns, Id) | {"rows": Count, "part": Count}
    found = [pl.DataFrame(schema=schema | {"table": Text, "origin": Text})]
    for number, part in enumerate(parts):
        if present := [column for column in columns if column in part.rows]:
            if len(present) == 1 and present[0].endswith("_id"):
                values = distinct_ids(part.rows[present[0]]).to_frame()
            else:
                values = part.rows.group_by(present).agg(rows=pl.len().cast(Count))
            found.append(
                values.filter(pl.any_horizontal(pl.col(present).is_not_null())).with_columns(
                    part=pl.lit(number, Count),
                    table=pl.lit(part.table),
                    origin=pl.lit(part.origin, Text),
                )
            )
    mentions = pl.concat(found, how="diagonal")
    trust = [pl.col("origin").is_null(), pl.col("table") != catalogue, -pl.col("rows")]
    return mentions.sort(*trust, *(pl.col(column).cast(Text) for column in columns[1:]), "part")


def with_resolved(
    parts: Sequence[Part], mentions: pl.DataFrame, columns: Sequence[str], level: str
) -> list[Part]:
    """The parts with the `id` of each row's mention in the column `level`."""
    resolved = list(parts)
    for number, part in enumerate(parts):
        rows = part.rows
        if not (present := [column for column in columns if column in rows]):
            continue
        own = mentions.filter(pl.col("part") == number).select(*present, "id")
        if len(present) > 1:
            keys = rows.select(present)
            found = keys.join(own, present, "left", nulls_equal=True, maintain_order="left")["id"]
        elif own["id"].equals(own[present[0]], check_names=False):
            found = rows[present[0]]
        else:
            found = look_up(rows[present[0]], own[present[0]], own["id"])
        rows = rows.drop(column for column in present if column.startswith(level))
        resolved[number] = replace(part, rows=rows.with_columns(found.alias(level)))
    return resolved
