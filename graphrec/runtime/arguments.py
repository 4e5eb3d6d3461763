"""Turning a caller's argument into what we need, or into an error that names it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from numbers import Integral
from pathlib import Path
from typing import Any

from graphrec.errors import SettingError

_HOURS = {
    word: hours
    for words, hours in (
        ("h hr hour", 1),
        ("d day", 24),
        ("w wk week", 7 * 24),
        ("m mo month", 30 * 24),
        ("y yr year", 365 * 24),
    )
    for word in words.split()
}
# None of these can be read in two ways, as 01/02/2024 can.
_DATES = (
    "%Y",
    "%Y %m",
    "%Y %m %d",
    "%b %Y",
    "%B %Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
)


def as_text(value: Any, name: str) -> str:
    """An id or a name. A whole number stands for its digits."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise SettingError(f"{name} must be text, not {value!r:.60}.")
    if re.search("[\ud800-\udfff]", text := str(value)):  # bytes that the shell passed undecoded
        raise SettingError(f"{name} is not valid UTF-8.")
    return text


def as_texts(values: Any, name: str) -> list[str]:
    """Any number of ids or names, or just one."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [as_text(value, name) for value in listed if value is not None]


def as_moment(value: Any, name: str) -> int:
    """A past moment in Unix seconds, from a date or an age such as "30d". With no zone, in UTC."""
    now, moment = datetime.now(UTC), value
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            moment = _parse_moment(value.strip().lower())
        if isinstance(moment, timedelta):
            moment = now - moment
        elif isinstance(moment, date) and not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if isinstance(moment, datetime):
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            if moment > now:
                raise SettingError(f"{name} {value} is in the future.")
            return int(moment.timestamp())
    raise SettingError(
        f"{name} takes a date such as 2024-03-01, or an age such as 30d or 6w, not {value!r:.60}."
    )


def _parse_moment(text: str) -> datetime | timedelta:
    age = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]{2,}?|[a-z](?!s))s?(?: ago)?", text)
    if age and age[2] in _HOURS:
        return timedelta(hours=float(age[1]) * _HOURS[age[2]])
    for layout in _DATES:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[-/., ]+", " ", text), layout)
    return datetime.fromisoformat(text.upper())


def as_path(value: Any, name: str) -> Path:
    """The path of a file or a folder."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise SettingError(f"{name} must be a path, not {value!r:.60}.")
    return Path(value)


def show_path(path: bytes) -> str:
    """A path as text that can be printed and saved, whatever its bytes."""
    return path.decode(errors="backslashreplace")
