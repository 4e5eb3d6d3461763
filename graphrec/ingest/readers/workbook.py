"""The sheets of an Excel workbook, as CSV text that is then read like any other table."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import IO, Any

import openpyxl

from graphrec.errors import InputError
from graphrec.ingest.readers import limits
from graphrec.ingest.readers.spool import SpooledFile

# Deezer's other sheets hold personal data, and favourites that would pass for listens.
_DEEZER_SHEET = re.compile(r"\d+_(?:(listeningHistory)|favorite[A-Z]\w+)")


def save_sheets(
    name: str, stream: IO[bytes], save: Callable[[Iterator[bytes]], SpooledFile]
) -> dict[str, SpooledFile]:
    """The sheets that are not empty, by title, each as `save` has stored its lines."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            titles = [sheet.title for sheet in book.worksheets]
            if deezers := list(filter(None, map(_DEEZER_SHEET.fullmatch, titles))):
                titles = [found[0] for found in deezers if found[1]]
            saved = {title: save(_write_lines(name, book[title])) for title in titles}
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own
        raise InputError(f"{name} cannot be read as a workbook: {str(error)[:200]}") from None
    return {title: lines for title, lines in saved.items() if lines.size}


def _write_lines(name: str, sheet: Any) -> Iterator[bytes]:
    sheet.reset_dimensions()  # some programs state a size that would cut the sheet short
    rows, width = sheet.values, 0
    for row in islice(rows, limits.SHEET_ROWS):
        # A row ends at its last cell that was ever touched.
        width = max(width, len(row))
        line = io.StringIO()
        if width == 1 and row and re.search("[,;]", text := _spell(row[0])):
            # A CSV file that was opened with the wrong separator has each line in one cell.
            yield f"{text}\n".encode(errors="replace")
            continue
        csv.writer(line).writerow([*map(_spell, row), *[""] * (width - len(row))] if row else [])
        yield line.getvalue().encode(errors="replace")
    if next(rows, None) is not None:
        raise InputError(f"{name} is past the limit of {limits.SHEET_ROWS:,} rows in a sheet.")


def _spell(value: object) -> str:
    if isinstance(value, datetime):  # stored as a fraction of a day, it may be a little short
        return (value + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # A line for each row keeps the numbers in messages true.
    return "" if value is None else " ".join(str(value).splitlines())
