"""Writing lists to files. They tell of people's listening, so only their owner can read them."""

import csv
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from graphrec.errors import SettingError
from graphrec.results import EXPLANATION, Recommendation
from graphrec.runtime.arguments import as_path
from graphrec.runtime.overwriting import Output, replace_file

LIST_COLUMNS = ("rank", "id", "name", "artist", "score", "fallback", "because")
# Where a spreadsheet would start a formula. Some split a row at semicolons or tabs.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?= *[=+\-@])")


def _has_list_form(path: Path) -> bool:
    """Whether every row or track is one that we could have written."""
    try:
        if path.suffix.lower() == ".jspf":
            return _has_playlist_form(path.read_text("utf-8"))
        if path.suffix.lower() == ".csv":
            with path.open(encoding="utf-8", newline="") as stream:
                rows = csv.reader(stream, strict=True)
                return _has_table_form(next(rows), rows)
        import polars as pl

        with suppress(pl.exceptions.PolarsError):
            table = pl.scan_parquet(path, glob=False)
            rows_of_frame = (row for part in table.collect_batches() for row in part.iter_rows())
            return _has_table_form(table.collect_schema().names(), rows_of_frame)
    except (ValueError, TypeError, LookupError, RecursionError, csv.Error):
        pass
    return False


def _has_table_form(columns: list[str], rows: Iterable[Sequence[Any]]) -> bool:
    if tuple(columns) not in (LIST_COLUMNS, ("user", *LIST_COLUMNS)):
        return False
    follower = None
    for row in rows:
        cell = dict(zip(columns, row, strict=True))
        user, rank = cell.get("user"), int(cell["rank"])
        if not (
            (rank == 1 or (user, rank) == follower)
            and cell["id"]
            and str(float(cell["score"])) == str(cell["score"])
            and str(cell["fallback"]) in ("True", "False")
            and EXPLANATION.match(cell["because"])
        ):
            return False
        follower = user, rank + 1
    return True


def _has_playlist_form(text: str) -> bool:
    playlist = json.loads(text)["playlist"]
    tracks = [
        (track["title"], dict(track).get("creator"), track["annotation"])
        for track in playlist["track"]
    ]
    user = str(playlist["title"]).partition(" for ")[2]
    return text == _format_playlist(user, tracks) and all(
        EXPLANATION.match(annotation) for *_, annotation in tracks
    )


LIST = Output("list", _has_list_form)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in which no text can start a spreadsheet formula."""
    plain = csv.writer(stream, lineterminator="\n")
    # `plain` may leave a lone carriage return unquoted, and readers would end the row at it.
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([columns], rows):
        cells = list(map(escape_cell, row))
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
        (quoting if has_return else plain).writerow(cells)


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
    columns = ("user", *LIST_COLUMNS)
    rows = ((user, *list_row(item.without_strangers())) for user, found in lists for item in found)
    with replace_file(path, LIST, force) as draft:
        if path.suffix.lower() == ".csv":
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

    It replaces an earlier, unedited list, and any other file only with `force`.
    """
    path = as_path(path, "path")
    if not (
        isinstance(items, Sequence) and all(isinstance(item, Recommendation) for item in items)
    ):
        raise SettingError(f"`save_list` takes what `recommend` gives, not {items!r:.60}.")
    if check_suffix(path, ".csv", ".parquet", ".jspf") != ".jspf":
        save_lists([(str(user), items)], path, force)
        return
    tracks = [(item.name, item.artist, item.without_strangers().explanation()) for item in items]
    with replace_file(path, LIST, force) as draft:
        draft.write_text(_format_playlist(user, tracks), encoding="utf-8")


def _format_playlist(user: str, tracks: Iterable[tuple[str, str | None, str]]) -> str:
    playlist = {
        "title": f"Recommended for {user}" if user else "Recommended",
        "creator": "graphrec",
        "track": [
            {"title": title, **({"creator": artist} if artist else {}), "annotation": because}
            for title, artist, because in tracks
        ],
    }
    return json.dumps({"playlist": playlist}, ensure_ascii=False, indent=1)
