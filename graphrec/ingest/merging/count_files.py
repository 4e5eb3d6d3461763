"""Know a file of counts by its rows, so that a copy of it is not counted again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

import numpy as np
import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.counts import CountMode, CountRule
from graphrec.ingest.merging.frames import (
    among,
    having,
    lacking,
    look_up,
    semi_join,
    stack,
    without,
)
from graphrec.ingest.merging.ids import is_personal
from graphrec.ingest.readers.batch import Part
from graphrec.runtime.progress import notice

_KEY = ["user", "digest"]
_NULL = 0x9E3779B97F4A7C15
_ODD = np.uint64(0xBF58476D1CE4E5B9)


def drop_copies(parts: Sequence[Part], skipped: Counter[str]) -> list[Part]:
    """The parts without counts that an earlier one holds too, in whatever order or file format."""
    counted = [_counted_rows(part) for part in parts]
    heights = Counter(rows.height for rows in counted)
    originals: dict[str, str] = {}
    kept = []
    for part, rows in zip(parts, counted, strict=True):
        if rows.height and heights[rows.height] > 1:
            if (digest := _digest(rows)) in originals:
                notice(f"{part.file} has the same counts as {originals[digest]}. They count once.")
                skipped[reasons.COPIED] += rows.height
                rest = having(part.rows, "time") if is_personal(part) else part.rows.clear()
                part = replace(part, rows=rest)
            originals.setdefault(digest, part.file)
        if part.rows.height:
            kept.append(part)
    return kept


def files_in(parts: Sequence[Part]) -> list[pl.DataFrame]:
    """For each part, its rows of the table `count_files`: one for each user whom it counts for."""
    files = []
    for part in parts:
        rows = _counted_rows(part)
        if rows.is_empty():
            files.append(table("count_files"))
            continue
        users = distinct_ids(rows["user"]) if "user" in rows else pl.Series("user", [None], Id)
        file = users.to_frame().with_columns(digest=pl.lit(_digest(rows)), superseded=False)
        files.append(table("count_files", file))
    return files


def flag_rows(part: Part, file: pl.DataFrame, graph: Listening, mode: CountMode | None) -> Part:
    """The part with a count in `plays` for every row, and two flags.

    `seen` rows were loaded before. `binding` rows may lower a stored count: they state one, and
    are not from a file that is still part of it.
    """
    if part.table not in ("listens", "tags"):
        return part
    rows = part.rows.rename({"count": "plays"}, strict=False)
    known = semi_join(graph.count_files, file, _KEY)
    if known.height and mode == "add":
        notice(f"The counts of {part.file} were loaded before, and are not added twice.")

    def is_in(files: pl.DataFrame) -> pl.Expr:
        if files.is_empty() or "user" not in rows:
            return pl.lit(files.height > 0)
        return pl.col("user").is_in(files["user"].implode(), nulls_equal=True)

    plays = pl.col("plays") if "plays" in rows else pl.lit(None, pl.Int64)
    in_force = known.clear() if mode == "replace" else known.filter(~pl.col("superseded"))
    rows = rows.with_columns(
        plays=plays.fill_null(1), seen=is_in(known), binding=plays.is_not_null() & ~is_in(in_force)
    )
    return replace(part, rows=rows)


def record_files(graph: Listening, files: Sequence[pl.DataFrame], rule: CountRule) -> Listening:
    """Note a load's files. Where they replaced a user's counts, they supersede the earlier ones."""
    new = stack([table("count_files"), *files])
    if new.is_empty():
        return graph
    rows = stack([graph.count_files, without(new, graph.count_files, _KEY)])
    if rule.mode != "add" and rule.changes.height:
        replaced = pl.col("user").is_in(rule.changes["user"].unique().implode(), nulls_equal=True)
        older = ~among("digest", new["digest"].unique())
        rows = rows.with_columns(superseded=pl.when(replaced).then(older).otherwise("superseded"))
    return graph.replace(count_files=rows)


def _counted_rows(part: Part) -> pl.DataFrame:
    """The rows that would add up if they came twice. Listens with a clock time never do."""
    rows = part.rows
    if part.table not in ("listens", "tags"):
        return rows.clear()
    if is_personal(part):
        return lacking(rows, "time")
    timed = "time" in rows and not rows["time"].has_nulls()
    dated = "date_only" in rows and rows["date_only"].any()
    return rows.clear() if timed and not dated and "plays" not in rows else rows


def _digest(rows: pl.DataFrame) -> str:
    """The same for any order of rows. It is stored, and Polars' own hashes change by version."""
    hashes = np.zeros(rows.height, np.uint64)
    names = sorted(name for name in rows.columns if rows[name].null_count() < rows.height)
    for name in names:
        column = rows[name]
        if column.dtype == Id:
            values = distinct_ids(column).drop_nulls()
            words = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in values)
            column = look_up(column, values, pl.Series(np.frombuffer(words, "<u8")))
        else:
            column = (column * 10**7 if column.dtype.is_float() else column).cast(pl.Int64)
            column = column.reinterpret(signed=False)
        hashes ^= column.fill_null(_NULL).to_numpy()
        for _ in range(2):
            hashes *= _ODD
            hashes ^= hashes >> np.uint64(31)
    return blake2b(f"{names} {rows.height} {hashes.sum()}".encode(), digest_size=8).hexdigest()
