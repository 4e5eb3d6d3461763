"""Writing lists to files. They tell of people's listening, so only their owner can read them."""

import csv
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from graphrec.data.playlist_files import format_jspf, format_m3u8, has_jspf_form, has_m3u8_form
from graphrec.errors import SettingError
from graphrec.results import EXPLANATION, PlaylistTrack, Recommendation
from graphrec.runtime.arguments import as_path, check_call
from graphrec.runtime.overwriting import Output, replace_file

LIST_COLUMNS = ("rank", "id", "name", "artist", "score", "fallback", "because")
PLAYLIST_SUFFIXES = (".m3u8", ".jspf")
# Where a spreadsheet would start a formula. Some split a row at semicolons or tabs.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?= *[=+\-@])")
_NEEDS_CARE = re.compile(r"[=+\-@\r\[{]")  # a far quicker search, which most text passes
_TEXTS = str, list, dict


def _has_list_form(path: Path) -> bool:
    """Whether every row or track is one that we could have written."""
    try:
        if path.suffix.lower() == ".jspf":
            return has_jspf_form(path.read_text("utf-8"))
        if path.suffix.lower() == ".m3u8":
            return has_m3u8_form(path.read_bytes().decode())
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


LIST = Output("list", _has_list_form)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in which no text can start a spreadsheet formula."""
    plain = csv.writer(stream, lineterminator="\n")
    # `plain` may leave a lone carriage return unquoted, and readers would end the row at it.
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([columns], rows):
        if _NEEDS_CARE.search("".join([str(cell) for cell in row if isinstance(cell, _TEXTS)])):
            cells = [*map(escape_cell, row)]
            has_return = any("\r" in cell for cell in cells if isinstance(cell, str))
            (quoting if has_return else plain).writerow(cells)
        else:
            plain.writerow(row)


def escape_cell(value: Any) -> Any:
    """A value for a CSV cell, which no spreadsheet will run as a formula."""
    if isinstance(value, (list, dict)):
        value = json.dumps(value, ensure_ascii=False, default=str)
    is_risky = isinstance(value, str) and _NEEDS_CARE.search(value)
    return _FORMULA.sub("'", value) if is_risky else value


def list_row(item: Recommendation) -> tuple[Any, ...]:
    """The cells of `LIST_COLUMNS`."""
    return item.rank, item.id, item.name, item.artist, item.score, item.fallback, item.explanation()


def check_suffix(path: Path, *allowed: str) -> str:
    """The path's suffix in lower case. Raises `SettingError` unless it is allowed."""
    if (suffix := path.suffix.lower()) not in allowed:
        raise SettingError(f"The name of {path} must end in {' or '.join(allowed)}.")
    return suffix


def check_list(items: Any, taker: str) -> None:
    """Raise `SettingError` unless these are recommendations."""
    if not (isinstance(items, Sequence) and all(isinstance(i, Recommendation) for i in items)):
        raise SettingError(f"`{taker}` takes what `recommend` gives, not {items!r:.60}.")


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


@check_call
def save_list(
    items: Sequence[Recommendation],
    path: str | os.PathLike[str],
    user: str = "",
    *,
    force: bool = False,
) -> None:
    """One list as CSV, Parquet or, for songs, an M3U8 or JSPF playlist. It names no strangers.

    `Graph.tracks` gives songs the files and MBIDs that a playlist needs.
    It replaces an earlier, unedited list, and any other file only with `force`.
    """
    path = as_path(path, "path")
    check_list(items, "save_list")
    if check_suffix(path, ".csv", ".parquet", *PLAYLIST_SUFFIXES) in PLAYLIST_SUFFIXES:
        tracks = [as_track(item) for item in items]
        save_playlist(tracks, path, f"Recommended for {user}" if user else "Recommended", force)
    else:
        save_lists([(str(user), items)], path, force)


def save_playlist(tracks: Sequence[PlaylistTrack], path: Path, title: str, force: bool) -> None:
    """Tracks as an M3U8 or a JSPF file."""
    is_m3u8 = check_suffix(path, *PLAYLIST_SUFFIXES) == ".m3u8"
    text = format_m3u8(tracks, title, path) if is_m3u8 else format_jspf(tracks, title)
    with replace_file(path, LIST, force) as draft:
        draft.write_bytes(text.encode())
        if is_m3u8 and path.exists():  # a player that was let in last week may read it again
            shutil.copymode(path, draft)


def as_track(item: Recommendation) -> PlaylistTrack:
    """A song as a track, about which nothing more need be known."""
    return PlaylistTrack(**{field.name: getattr(item, field.name) for field in fields(item)})
