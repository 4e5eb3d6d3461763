"""The records of a JSON or JSON Lines file, each with its number or line."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

import polars as pl

from graphrec.data.json_values import DECODER, JSON_DEPTH, Record, check_depth, to_cell
from graphrec.errors import InputError
from graphrec.ingest.readers import limits, text
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import BROKEN, UNREADABLE_TEXT, Reading
from graphrec.ingest.readers.text import Head

PAGE = "@page"  # the key under which a record gets the `@attr` of its page

_ROWS_IN_A_FRAME = 50_000
_PAGE_KEYS = ("scrobbles", "recenttracks", "track", "payload", "listens")
_VALUE_START = re.compile(r"[^\s,]")


def is_json(head: Head) -> bool:
    """Whether the file starts as JSON or JSON Lines does."""
    return re.match(r'\s*(?:\[\s*[\[\]{]|\{\s*["}])', head.text) is not None or is_lines(head)


def is_lines(head: Head) -> bool:
    """Whether there is a record to a line. One record alone is read as a document."""
    lines = [line.strip() for _, line in head.lines[:5]]
    if len(lines) < 2 or lines[0].startswith("[") or lines[0].endswith(("{", "[")):
        return False
    return any(re.match(r'\{\s*"', line) and line.endswith("}") for line in lines)


def has_keys(head: Head, *keys: str) -> bool:
    """Whether the start of a JSON file has all these keys, at any depth."""
    return is_json(head) and all(re.search(rf'"{key}"\s*:', head.text) for key in keys)


def find_value(head: Head, key: str) -> str | None:
    """The first text under `key` in the start of a JSON file."""
    found = re.search(rf'"{key}"\s*:\s*("(?:[^"\\]|\\["\\/]|\\u[0-9a-fA-F]{{4}})+")', head.text)
    return to_cell(DECODER.decode(found[1])) if found else None


def find_username(file_name: str, head: Head) -> str | None:
    """The username in an export's account file, if this is the file of that name."""
    is_account = PurePath(head.file.name).name.lower() == file_name
    return find_value(head, "username") if is_account else None


def get_unit(head: Head) -> str:
    """What the column `line` of this file's frames counts."""
    return "line" if is_lines(head) else "record"


def read(head: Head, pick: Callable[[Record], Record]) -> Iterator[pl.DataFrame]:
    """A row for each record, of the cells that `pick` takes from it."""
    records: Iterator[tuple[int, Any]]
    if is_lines(head):
        records = chain.from_iterable(map(parse_lines, read_lines(head.file)))
    else:
        records = enumerate(_unwrap(_parse_document(head.file)), 1)
    while (frame := to_frame(islice(records, _ROWS_IN_A_FRAME), pick)).height:
        yield frame


def read_listens(head: Head, source: str, pick: Callable[[Record], Record]) -> Reading:
    """How to read an export that has a record for each listen."""
    return Reading("listens", source, read(head, pick), unit=get_unit(head))


def to_frame(records: Iterable[tuple[int, Any]], pick: Callable[[Record], Record]) -> pl.DataFrame:
    """Numbered records as rows: `line`, and the cells that `pick` takes."""
    lines, rows = [], []
    for line, record in records:
        picked = pick(record) if isinstance(record, dict) else pick({}) | {"fault": BROKEN}
        # A damaged key may be the one that marks a play as private.
        if isinstance(record, dict) and text.UNREADABLE in "".join(record):
            picked["fault"] = UNREADABLE_TEXT
        rows.append(picked)
        lines.append(line)
    names = dict.fromkeys(chain.from_iterable(rows))
    columns = (
        pl.Series(name, [to_cell(row.get(name)) for row in rows], pl.String) for name in names
    )
    return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *columns])


def read_lines(file: File) -> Iterator[pl.DataFrame]:
    """The lines of JSON Lines that are not blank, none of them nested past the limit."""
    for frame in text.read_lines(file):
        brackets = pl.col("text").str.count_matches(r"[\[{]")
        long = frame.filter(pl.col("text").str.len_bytes() > JSON_DEPTH)
        for line, content in long.filter(brackets > JSON_DEPTH).rows():
            check_depth([content], f"{file.name}, line {line}")
        yield frame.filter(pl.col("text").str.strip_chars() != "")


def parse_lines(frame: pl.DataFrame) -> Iterator[tuple[int, Any]]:
    """Each record with its line's number. A line that is not JSON gives None."""
    for line, content in frame.iter_rows():
        try:
            value = DECODER.decode(content.rstrip().removesuffix(","))
        except ValueError:
            value = None
        for record in _unwrap([value]) if _get_page_key(value) else [value]:
            yield line, record


def _parse_document(file: File) -> Iterator[Any]:
    """The file's value, or several if files were joined end to end."""
    if file.size > limits.JSON_BYTES:
        raise InputError(
            f"{file.name} is past the limit of {limits.JSON_BYTES // limits.MB:,} MB for one JSON "
            "document. JSON Lines has no such limit."
        )
    blocks = list(text.read_blocks(file))
    check_depth(blocks, file.name)
    document, end = "".join(blocks), 0
    del blocks
    while start := _VALUE_START.search(document, end):
        try:
            value, end = DECODER.raw_decode(document, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file.name}, line {error.lineno}: the JSON is damaged or cut short ({error.msg})."
            ) from None
        yield value


def _unwrap(values: Iterable[Any], page: Any = None) -> Iterator[Any]:
    """The records in arrays and in an export's pages, each with the `@attr` of its page."""
    for value in values:
        if isinstance(value, list):
            yield from _unwrap(value, page)
        elif key := _get_page_key(value):
            yield from _unwrap([value[key]], value.get("@attr") or _get_owner(value) or page)
        else:
            yield {PAGE: page} | value if page and isinstance(value, dict) else value


def _get_owner(page: Record) -> Record | None:
    name = page.get("username") or page.get("user")
    return {"user": name} if isinstance(name, str) else None


def _get_page_key(value: Any) -> str | None:
    """The key under which a page of an export holds its records."""
    if isinstance(value, dict):
        for key in _PAGE_KEYS:
            inner = value.get(key)
            # A page of one Last.fm track holds it bare; Maloja's records have a `track` too.
            if isinstance(inner, list) or (isinstance(inner, dict) and "time" not in value):
                return key if key != "track" or value.keys() <= {"track", "@attr"} else None
    return None
