"""Writing lists to files. They tell of people's listening, so only their owner can read them."""

import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from graphrec.errors import InputError, SettingError
from graphrec.results import Recommendation

LIST_COLUMNS = ("rank", "id", "name", "artist", "score", "fallback", "because")
# Where a spreadsheet would start a formula. Some split a row at semicolons or tabs.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?= *[=+\-@])")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private draft that takes the place of `path` if all goes well."""
    try:
        with tempfile.TemporaryDirectory(prefix=".graphrec-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(value) for value in row] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def list_row(item: Recommendation) -> tuple[Any, ...]:
    return item.rank, item.id, item.name, item.artist, item.score, item.fallback, item.explanation()


def check_suffix(path: Path, *allowed: str) -> str:
    if (suffix := path.suffix.lower()) not in allowed:
        raise SettingError(f"The name of {path} must end in {' or '.join(allowed)}.")
    return suffix


def write_lists(draft: Path, lists: Iterable[tuple[str, Sequence[Recommendation]]]) -> None:
    """Users' lists as one CSV or Parquet table, naming no strangers."""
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
    items: Sequence[Recommendation], path: str | os.PathLike[str], user: str = ""
) -> None:
    """One list as CSV, Parquet or, for songs, a JSPF playlist. It names no strangers."""
    path = Path(path)
    suffix = check_suffix(path, ".csv", ".parquet", ".jspf")
    with replacing(path) as draft:
        if suffix != ".jspf":
            write_lists(draft, [(user, items)])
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
        draft.write_text(json.dumps(playlist, ensure_ascii=False, indent=1), encoding="utf-8")
