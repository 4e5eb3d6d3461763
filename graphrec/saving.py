"""Writing lists to files. They tell of people's listening, so only their owner can read them."""

import csv
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from graphrec.errors import SettingError
from graphrec.results import Recommendation
from graphrec.runtime.arguments import as_path
from graphrec.runtime.overwriting import Output, read_start, replace_file

LIST_COLUMNS = ("rank", "id", "name", "artist", "score", "fallback", "because")
# Where a spreadsheet would start a formula. Some split a row at semicolons or tabs.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?= *[=+\-@])")


def _is_list(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".jspf":
        ours = r'\{\s*"playlist": \{\s*"title": "Recommended.*",\s*"creator": "graphrec",'
        return re.match(ours, read_start(path)) is not None
    if suffix == ".csv":
        columns = read_start(path).partition("\n")[0].split(",")
    else:
        import polars as pl

        try:
            columns = pl.scan_parquet(path, glob=False).collect_schema().names()
        except pl.exceptions.PolarsError:
            return False
    return tuple(columns) in (LIST_COLUMNS, ("user", *LIST_COLUMNS))


LIST = Output("list", _is_list)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in which no text can start a spreadsheet formula."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(escape_cell, columns))
    writer.writerows([escape_cell(value) for value in row] for row in rows)


def escape_cell(value: Any) -> Any:
    """A value for a CSV cell, which no spreadsheet will run as a formula."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def list_row(item: Recommendation) -> tuple[Any, ...]:
    """The cells of `LIST_COLUMNS`."""
    return item.rank, item.id, item.name, item.artist, item.score, item.fallback, item.explanation()


def check_suffix(path: Path, *allowed: str) -> str:
    """The path's suffix in lower case. Raises `SettingError` unless it is allowed."""
    if (suffix := path.suffix.lower()) not in allowed:
        raise SettingError(f"The name of {path} must end in {' or '.join(allowed)}.")
    return suffix


def save_lists(
    lists: Iterable[tuple[str, Sequence[Recommendation]]], path: Path, force: bool
) -> None:
    """Users' lists as one CSV or Parquet table, naming no strangers."""
    with replace_file(path, LIST, force) as draft:
        _write_lists(draft, lists)


def _write_lists(draft: Path, lists: Iterable[tuple[str, Sequence[Recommendation]]]) -> None:
    columns = ("user", *LIST_COLUMNS)
    rows = ((user, *list_row(item.without_strangers())) for user, found in lists for item in found)
    if draft.suffix.lower() == ".csv":
        with draft.open("w", encoding="utf-8", newline="") as stream:
            write_csv(stream, columns, rows)
        return
    import polars as pl

    schema = dict(zip(columns, (str, int, str, str, str, float, bool, str), strict=True))
    with draft.open("wb") as sink:
        pl.DataFrame(rows, schema, orient="row").write_parquet(sink)


def save_list(
    items: Sequence[Recommendation],
    path: str | os.PathLike[str],
    user: str = "",
    *,
    force: bool = False,
) -> None:
    """One list as CSV, Parquet or, for songs, a JSPF playlist. It names no strangers.

    It replaces an earlier list, and any other file only with `force`.
    """
    path = as_path(path, "path")
    if not (
        isinstance(items, Sequence) and all(isinstance(item, Recommendation) for item in items)
    ):
        raise SettingError(f"`save_list` takes what `recommend` gives, not {items!r:.60}.")
    if check_suffix(path, ".csv", ".parquet", ".jspf") != ".jspf":
        save_lists([(str(user), items)], path, force)
        return
    tracks = [
        {
            "title": item.name,
            **({"creator": item.artist} if item.artist else {}),
            "annotation": item.without_strangers().explanation(),
        }
        for item in items
    ]
    title = f"Recommended for {user}" if user else "Recommended"
    playlist = {"playlist": {"title": title, "creator": "graphrec", "track": tracks}}
    with replace_file(path, LIST, force) as draft:
        draft.write_text(json.dumps(playlist, ensure_ascii=False, indent=1), encoding="utf-8")
