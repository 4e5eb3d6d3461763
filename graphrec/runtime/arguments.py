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

_DAYS = {
    word: days
    for unit, days in (("day", 1), ("week", 7), ("month", 30), ("year", 365))
    for word in (unit[0], unit, f"{unit}s")
}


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
            age = re.fullmatch(r"(\d+) *([a-z]+)", text := value.strip().lower())
            if age and age[2] in _DAYS:
                moment = timedelta(int(age[1]) * _DAYS[age[2]])
            else:
                moment = datetime.fromisoformat(text.upper())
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


def as_path(value: Any, name: str) -> Path:
    """The path of a file or a folder."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise SettingError(f"{name} must be a path, not {value!r:.60}.")
    return Path(value)


def show_path(path: bytes) -> str:
    """A path as text that can be printed and saved, whatever its bytes."""
    return path.decode(errors="backslashreplace")
