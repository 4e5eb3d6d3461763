"""Turning a caller's argument into what we need, or into an error that names it."""

import inspect
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, wraps
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from graphrec.errors import SettingError

P = ParamSpec("P")
T = TypeVar("T")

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


_read_signature = cache(inspect.signature)


def bind_call(function: Callable, args: tuple, kwargs: dict[str, Any]) -> inspect.BoundArguments:
    """A call's arguments by name. Raises `SettingError` if one is missing or unknown."""
    try:
        return _read_signature(function).bind(*args, **kwargs)
    except TypeError as error:
        raise SettingError(f"{function.__name__}(): {error}.") from None


def check_call(function: Callable[P, T]) -> Callable[P, T]:
    """Make a call that does not fit raise `SettingError`, as a flag such as `force="no"` does."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        given = bind_call(function, args, kwargs)
        for name, value in given.arguments.items():
            if isinstance(given.signature.parameters[name].default, bool):
                given.arguments[name] = as_flag(value, name)
        return function(*given.args, **given.kwargs)

    return call


def check_methods(cls: type[T]) -> type[T]:
    """Apply `check_call` to a class's public methods."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, check_call(method))
    return cls


def as_flag(value: Any, name: str) -> bool:
    """True or False, which may be NumPy's, or 1 or 0."""
    if str(value) not in ("True", "False", "1", "0") or isinstance(value, str):
        raise SettingError(f"{name} must be True or False, not {value!r:.60}.")
    return bool(value)


def as_text(value: Any, name: str) -> str:
    """An id or a name. A whole number stands for its digits, even as a frame's 7.0."""
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        value = int(float(value))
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
