"""Turning a caller's argument into what we need, or into an error that names it."""

import os
from numbers import Integral
from pathlib import Path
from typing import Any

from graphrec.errors import SettingError


def as_text(value: Any, name: str) -> str:
    """An id or a name. A whole number stands for its digits."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise SettingError(f"{name} must be text, not {value!r:.60}.")
    return str(value)


def as_path(value: Any, name: str) -> Path:
    """The path of a file or a folder."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise SettingError(f"{name} must be a path, not {value!r:.60}.")
    return Path(value)


def show_path(path: bytes) -> str:
    """A path as text that can be printed and saved, whatever its bytes."""
    return path.decode(errors="backslashreplace")
