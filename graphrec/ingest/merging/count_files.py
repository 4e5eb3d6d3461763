"""Know a file of counts by its rows, so that a copy of it is not counted again."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrec.data.categorical import distinct_ids
from graphrec.data.names import name_key
from graphrec.data.tables import Id, Listening, table
from graphrec.errors import InputError
from graphrec.ingest.merging import reasons
from graphrec.ingest.merging.counts import CountMode, CountRule
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    is_in,
    look_up,
    semi_join,
    stack,
)
from graphrec.ingest.merging.ids import is_personal
from graphrec.ingest.readers.batch import Part
from graphrec.runtime.progress import notice

_KEY = ["user", "digest"]
_SAMPLE, _TELLING_ROWS = 16, 5
_NULL = 0x9E3779B97F4A7C15
_ODD = np.uint64(0xBF58476D1CE4E5B9)


def drop_copies(parts: Sequence[Part], skipped: Counter[str]) -> list[Part]:
    """The parts without counts that another holds too, in whatever order or file format."""
    counted = {at: rows for at, rows in enumerate(map(_counted_rows, parts)) if rows.height}
    layouts = Counter(_columns(rows) for rows in counted.values())
    kept, originals = list(parts), dict[int, NDArray]()
    for at in sorted(counted, key=lambda at: -counted[at].height):
        part, rows = parts[at], counted[at]
        if layouts[_columns(rows)] < 2:
            continue
        hashes = np.sort(_hash_rows(rows))
        for other, theirs in originals.items():
            telling = len(hashes) == len(theirs) or _is_telling(
                len(hashes), _file_key(part) == _file_key(parts[other])
            )
            if telling and _holds(theirs, hashes):
                notice(
                    f"The counts of {part.file} are all in {parts[other].file}. They count once."
                )
                skipped[reasons.COPIED] += rows.height
                rest = (
                    filter_not_null(part.rows, "time") if is_personal(part) else part.rows.clear()
                )
                kept[at] = replace(part, rows=rest)
                break
        else:
            originals[at] = hashes
    return [part for part in kept if part.rows.height]


def describe_file(part: Part, graph: Listening, mode: CountMode | None) -> pl.DataFrame:
    """The part's rows of the table `count_files`: one for each user whom it counts for.

    Raises `InputError` for a file to be added that is an earlier one, grown or repaired.
    """
    rows = _counted_rows(part)
    if rows.is_empty():
        return table("count_files")
    hashes = _hash_rows(rows)
    digest = _short_hash(f"{rows.height} {hashes.sum()}")
    if mode == "add" and digest not in graph.count_files["digest"]:
        _refuse_grown(part, hashes, graph.count_files)
    users = (
        rows["user"]
        if "user" in rows
        else pl.Series("user", [None], Id).new_from_index(0, rows.height)
    )
    # Each sampled row stays with its own user, so that it is forgotten with them.
    least = np.argpartition(hashes, min(_SAMPLE, len(hashes)) - 1)[:_SAMPLE]
    sample = pl.DataFrame({"user": users[least], "sample": hashes[least]})
    sample = sample.group_by("user").agg(pl.col("sample").sort().cast(pl.String).str.join(" "))
    file = distinct_ids(users).to_frame().join(sample, "user", "left", nulls_equal=True)
    facts = {"digest": digest, "file_key": _file_key(part), "superseded": False, "absorbed": False}
    return table("count_files", file.with_columns(**{k: pl.lit(v) for k, v in facts.items()}))


def _refuse_grown(part: Part, hashes: NDArray, files: pl.DataFrame) -> None:
    sampled = files.filter(~pl.col("superseded")).drop_nulls("sample")
    earlier = sampled.group_by("digest", "file_key").agg(pl.col("sample").str.join(" "))
    hashes = np.sort(hashes)
    for _, key, text in earlier.iter_rows():
        sample = np.sort(np.array(text.split(), np.uint64))
        if _is_telling(len(sample), key == _file_key(part)) and _holds(hashes, sample):
            raise InputError(
                f"{part.file} holds the rows of a file that was loaded before, and adding it would "
                "count them twice. Add only its new rows, or load all periods together with "
                "--counts replace."
            )


def _is_telling(rows: int, same_name: bool) -> bool:
    """A few rows can recur in another period by chance."""
    return same_name or rows >= _TELLING_ROWS


def _holds(larger: NDArray, smaller: NDArray) -> bool:
    """Whether one sorted array has all of another's values, each at least as often."""
    if larger.take(np.searchsorted(larger, smaller[0]), mode="clip") != smaller[0]:
        return False
    values, times = np.unique(smaller, return_counts=True)
    held = np.searchsorted(larger, values, "right") - np.searchsorted(larger, values)
    return bool((held >= times).all())


def _file_key(part: Part) -> str:
    """The same for "2024/jan.csv" and "2024/jan (1).csv"."""
    return _short_hash(re.sub(r" ?\(\d+\)", "", part.file))


def _short_hash(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def flag_rows(part: Part, file: pl.DataFrame, graph: Listening, mode: CountMode | None) -> Part:
    """The part with a count in `plays` for every row, and four flags.

    `seen` rows were loaded before; `superseded` and `absorbed` are as in the table `count_files`.
    `binding` rows may lower a stored count: they state one, and are not already part of it.
    """
    if part.table not in ("listens", "tags"):
        return part
    rows = part.rows.rename({"count": "plays"}, strict=False)
    known = semi_join(graph.count_files, file, _KEY)
    if known.height and mode == "add" and not known["absorbed"].any():
        notice(f"{part.file} was loaded before. It is not added to the counts that hold it.")

    def is_user_of(files: pl.DataFrame) -> pl.Expr:
        if files.is_empty() or "user" not in rows:
            return pl.lit(files.height > 0)
        return pl.col("user").is_in(files["user"].implode(), nulls_equal=True)

    plays = pl.col("plays") if "plays" in rows else pl.lit(None, pl.Int64)
    in_force = known.clear() if mode == "replace" else known.filter(~pl.col("superseded"))
    rows = rows.with_columns(
        plays=plays.fill_null(1),
        seen=is_user_of(known),
        superseded=is_user_of(known.filter("superseded")),
        absorbed=is_user_of(known.filter("absorbed")),
        binding=plays.is_not_null() & ~is_user_of(in_force),
    )
    return replace(part, rows=rows)


def record_files(graph: Listening, files: Sequence[pl.DataFrame], rule: CountRule) -> Listening:
    """Note a load's files. Where they replaced a user's counts, they supersede the earlier ones."""
    new = stack([table("count_files"), *files])
    if rule.absorbed:  # a file that changed nothing for a user can still be added
        taken, declined = (
            pl.col("user").is_in(users.implode(), nulls_equal=True)
            for users in (rule.users, rule.declined_users)
        )
        new = new.filter(taken | ~declined)
    if new.is_empty():
        return graph
    if rule.mode == "add":
        rows = graph.count_files.update(new.select(*_KEY, "absorbed"), on=_KEY)
    else:
        rows, new = graph.count_files, new.with_columns(absorbed=is_in("user", rule.absorbed_days))
    rows = stack([rows, anti_join(new, rows, _KEY)])
    if rule.mode != "add" and rule.changes.height:
        replaced = pl.col("user").is_in(rule.changes["user"].unique().implode(), nulls_equal=True)
        older = ~is_in("digest", new["digest"].unique())
        rows = rows.with_columns(superseded=pl.when(replaced).then(older).otherwise("superseded"))
    return graph.replace(count_files=rows)


def _counted_rows(part: Part) -> pl.DataFrame:
    """The rows that would add up if they came twice. Listens with a clock time never do."""
    rows = part.rows.drop("zone_unknown", strict=False)  # that is only how its times are written
    if part.table not in ("listens", "tags"):
        return rows.clear()
    if is_personal(part):
        return filter_null(rows, "time")
    timed = "time" in rows and not rows["time"].has_nulls()
    dated = "date_only" in rows and rows["date_only"].any()
    return rows.clear() if timed and not dated and "plays" not in rows else rows


def _columns(rows: pl.DataFrame) -> tuple[str, ...]:
    return tuple(sorted(name for name in rows.columns if rows[name].null_count() < rows.height))


def _hash_rows(rows: pl.DataFrame) -> NDArray:
    """A number for each row. They are stored, and Polars' own hashes change with its version."""
    names = _columns(rows)
    hashes = np.full(rows.height, int(_short_hash(" ".join(names)), 16), np.uint64)
    for name in names:
        column = rows[name]
        if column.dtype == Id:
            values = distinct_ids(column).drop_nulls()
            texts = map(name_key, values) if name in ("artist", "song") else values
            words = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
            column = look_up(column, values, pl.Series(np.frombuffer(words, "<u8")))
        else:
            column = (column * 10**7 if column.dtype.is_float() else column).cast(pl.Int64)
            column = column.reinterpret(signed=False)
        hashes ^= column.fill_null(_NULL).to_numpy()
        for _ in range(2):
            hashes *= _ODD
            hashes ^= hashes >> np.uint64(31)
    return hashes
