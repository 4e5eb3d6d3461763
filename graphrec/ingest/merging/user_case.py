"""Users whose names differ only in case: one person who typed twice, or two ids."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphrec.data.categorical import distinct_ids
from graphrec.errors import InputError
from graphrec.ingest.merging.frames import replace_ids
from graphrec.ingest.readers.batch import Part, UserCase

_PEOPLE = ("user", "friend")


def settle_user_case(
    parts: Sequence[Part], stored: pl.Series, rule: UserCase | None, skipped: Counter[str]
) -> list[Part]:
    """The parts with such names merged. Without a `rule`, they raise `InputError`."""
    # A research set's ids are as its makers meant them.
    columns = [p.rows[name] for p in parts if not p.origin for name in _PEOPLE if name in p.rows]
    if rule == "keep" or not columns:
        return list(parts)
    groups = _group_spellings(pl.concat(map(distinct_ids, columns)), stored)
    if not groups:
        return list(parts)
    if rule is None:
        first, *others = min(groups)
        more = f" (one of {len(groups):,} such sets of names)" * (len(groups) > 1)
        raise InputError(
            f"The users {first!r} and {others[0]!r} differ only in case{more}. Add --user-case "
            "merge if they are one person, or --user-case keep if they are not (in Python, "
            "user_case='merge' or 'keep')."
        )
    renamed = {name: first for first, *others in groups for name in others}
    return [part if part.origin else _rename(part, renamed, skipped) for part in parts]


def _group_spellings(given: pl.Series, stored: pl.Series) -> list[list[str]]:
    """For each name that is spelled in several ways: the one to keep, and then the new ones."""
    names = pl.concat(
        ids.cast(pl.String).to_frame("name").with_columns(is_new=is_new)
        for ids, is_new in ((stored, False), (given, True))
    ).drop_nulls()
    key = pl.col("name").str.to_lowercase()
    names = names.unique("name", keep="first").with_columns(key=key)
    names = names.filter(pl.col("key").is_duplicated()).sort(
        "is_new", "name", descending=[False, True]
    )
    groups: dict[str, list[str]] = defaultdict(list)
    for name, is_new, folded in names.iter_rows():
        if is_new or not groups[folded]:
            groups[folded].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _rename(part: Part, renamed: dict[str, str], skipped: Counter[str]) -> Part:
    rows = part.rows
    for column in _PEOPLE:
        if column in rows:
            rows = replace_ids(rows, column, renamed)
    if "friend" in rows:
        rows = rows.filter(pl.col("user") != pl.col("friend"))
        skipped["self-friendship"] += part.rows.height - rows.height
    return replace(part, rows=rows)
