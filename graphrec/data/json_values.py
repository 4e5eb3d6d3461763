"""Reading JSON whose shape cannot be trusted."""

import json
from typing import Any

import numpy as np

from graphrec.errors import InputError

Record = dict[str, Any]

JSON_DEPTH = 64
UNREADABLE = "\0"  # stands for what is not text
# Numbers stay as they were written: an id is text, and every cell is checked later.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def dig(value: Any, *path: str | int) -> Any:
    """What lies down a path of keys and positions. Any step may be null or of another type."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and len(value) > step else None
    return value


def list_texts(value: Any) -> list[str]:
    """The texts in a JSON array that are not blank. A bare text counts as an array of one."""
    values = value if isinstance(value, list) else [value]
    return [one for one in values if isinstance(one, str) and one.strip()]


def to_cell(value: Any) -> str | None:
    """A JSON value as text. An array or an object is unreadable."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which is not text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else UNREADABLE


def check_depth(blocks: list[str], where: str) -> None:
    """Count the brackets outside strings, since `json` has no limit on nesting but the stack."""
    depth, quotes, escape = 0, 0, b""
    for block in blocks:
        # Escaped quotes go first. A backslash at the end of a block escapes the start of the next.
        data = escape + block.encode(errors="replace")
        if b"\\" in data:
            data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if data.endswith(b"\\") else b""
        # Two quotes in a row change nothing, and are most of the marks.
        marks = np.frombuffer(data.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
        is_quote = marks == ord('"')
        in_string = np.logical_xor.accumulate(is_quote) ^ bool(quotes % 2)
        steps = np.where(np.isin(marks[~(is_quote | in_string)], list(b"[{")), 1, -1)
        if depth + steps.cumsum().max(initial=0) > JSON_DEPTH:
            raise InputError(f"{where}: JSON is nested past the limit of {JSON_DEPTH}.")
        depth, quotes = depth + steps.sum(), quotes + int(is_quote.sum())
