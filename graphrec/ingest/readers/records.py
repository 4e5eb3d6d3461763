"""The records of a JSON or JSON Lines file, each with the line on which it starts."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers import limits, text
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import BROKEN, UNREADABLE_TEXT
from graphrec.ingest.readers.text import Head

Record = dict[str, Any]

PAGE = "@page"  # the key under which a record gets the `@attr` of its page

_ROWS_IN_A_FRAME = 50_000
_WRAPPERS = ("scrobbles", "recenttracks", "track", "payload", "listens")
_GAP = re.compile(r"[\s,:]*")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
# Numbers stay as they were written: an id is text, and every cell is checked later.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def is_json(head: Head) -> bool:
    return re.match(r'\s*(?:\[\s*[\[\]{]|\{\s*["}])', head.text) is not None or is_lines(head)


def is_lines(head: Head) -> bool:
    """Whether there is a record to a line. One record alone is read as a document."""
    lines = [line.strip() for _, line in head.lines[:5]]
    if len(lines) < 2 or lines[0].startswith("[") or lines[0].endswith(("{", "[")):
        return False
    return any(re.match(r'\{\s*"', line) and line.endswith("}") for line in lines)


def has_keys(head: Head, *keys: str) -> bool:
    return is_json(head) and all(re.search(rf'"{key}"\s*:', head.text) for key in keys)


def first_value(head: Head, key: str) -> str | None:
    found = re.search(rf'"{key}"\s*:\s*("(?:[^"\\]|\\["\\/]|\\u[0-9a-fA-F]{{4}})+")', head.text)
    return cell(_decode.decode(found[1])) if found else None


def at(value: Any, *path: str | int) -> Any:
    """What lies down a path of keys and positions. Any step may be null or of another type."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and len(value) > step else None
    return value


def cell(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which is not text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else text.UNREADABLE


def frames(head: Head, pick: Callable[[Record], Record]) -> Iterator[pl.DataFrame]:
    """A row for each record, of the cells that `pick` takes from it."""
    records = _by_line(head.file) if is_lines(head) else _in_document(head.file)
    while (frame := framed(islice(records, _ROWS_IN_A_FRAME), pick)).height:
        yield frame


def framed(records: Iterable[tuple[int, Any]], pick: Callable[[Record], Record]) -> pl.DataFrame:
    lines, rows = [], []
    for line, record in records:
        picked = pick(record) if isinstance(record, dict) else pick({}) | {"fault": BROKEN}
        # A damaged key may be the one that marks a play as private.
        if isinstance(record, dict) and text.UNREADABLE in "".join(record):
            picked["fault"] = UNREADABLE_TEXT
        rows.append({name: cell(value) for name, value in picked.items()})
        lines.append(line)
    schema = {name: pl.String for row in rows for name in row}
    columns = pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema)
    return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *columns])


def lines(file: File) -> Iterator[pl.DataFrame]:
    """The lines of JSON Lines that are not blank, none of them nested past the limit."""
    for frame in text.lines(file):
        brackets = pl.col("text").str.count_matches(r"[\[{]")
        long = frame.filter(pl.col("text").str.len_bytes() > limits.JSON_DEPTH)
        for line, content in long.filter(brackets > limits.JSON_DEPTH).rows():
            _refuse_deep([content], f"{file.name}, line {line}")
        yield frame.filter(pl.col("text").str.strip_chars() != "")


def parsed(frame: pl.DataFrame) -> Iterator[tuple[int, Any]]:
    for line, content in frame.iter_rows():
        try:
            record = _decode.decode(content.rstrip().removesuffix(","))
        except ValueError:
            yield line, None
            continue
        if _wrapper(record):
            yield from ((line, inner) for _, inner in _Walk(content).records())
        else:
            yield line, record


def _by_line(file: File) -> Iterator[tuple[int, Any]]:
    for frame in lines(file):
        yield from parsed(frame)


def _in_document(file: File) -> Iterator[tuple[int, Any]]:
    if file.size > limits.JSON_BYTES:
        raise InputError(
            f"{file.name} is past the limit of {limits.JSON_BYTES // limits.MB:,} MB for one JSON "
            "document. JSON Lines has no such limit."
        )
    blocks = list(text.blocks(file))
    _refuse_deep(blocks, file.name)
    document = "".join(blocks)
    del blocks
    line, counted = 1, 0
    try:
        for start, record in _Walk(document).records():
            line, counted = line + document.count("\n", counted, start), start
            yield line, record
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.name}, line {error.lineno}: the JSON is damaged or cut short ({error.msg})."
        ) from None


def _refuse_deep(blocks: list[str], where: str) -> None:
    depth, quotes, escape = 0, 0, b""
    for block in blocks:
        data = (escape + block.encode(errors="replace")).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if data.endswith(b"\\") else b""
        marks = np.frombuffer(data.translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        in_string = np.logical_xor.accumulate(is_quote) ^ bool(quotes % 2)
        steps = np.where(np.isin(marks[~(is_quote | in_string)], list(b"[{")), 1, -1)
        if depth + steps.cumsum().max(initial=0) > limits.JSON_DEPTH:
            raise InputError(f"{where}: JSON is nested past the limit of {limits.JSON_DEPTH}.")
        depth, quotes = depth + steps.sum(), quotes + int(is_quote.sum())


def _wrapper(value: Any) -> str | None:
    """The key under which a page of an export holds its records."""
    if isinstance(value, dict):
        for key in _WRAPPERS:
            inner = value.get(key)
            # A page of one Last.fm track holds it bare; Maloja's records have a `track` too.
            if isinstance(inner, list) or (isinstance(inner, dict) and "time" not in value):
                return key if key != "track" or value.keys() <= {"track", "@attr"} else None
    return None


class _Walk:
    """Steps through arrays and pages, so that each record's position is known."""

    def __init__(self, document: str) -> None:
        self.document, self.position = document, 0

    def records(self) -> Iterator[tuple[int, Any]]:
        while self._next():
            yield from self._value()

    def _next(self) -> str:
        gap = _GAP.match(self.document, self.position)
        self.position = gap.end() if gap else self.position
        return self.document[self.position : self.position + 1]

    def _take(self) -> Any:
        self._next()
        value, self.position = _decode.raw_decode(self.document, self.position)
        return value

    def _value(self) -> Iterator[tuple[int, Any]]:
        if self._next() == "[":
            self.position += 1
            while self._next() != "]":
                yield from self._value()
            self.position += 1
            return
        start = self.position
        value = self._take()
        if not (key := _wrapper(value)):
            yield start, value
            return
        about = value.get("@attr")
        del value
        end, self.position = self.position, start + 1
        while self._take() != key:
            self._take()
        for inner_start, record in self._value():
            if about and isinstance(record, dict):
                record.setdefault(PAGE, about)
            yield inner_start, record
        self.position = end
