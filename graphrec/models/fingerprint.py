"""Telling whether someone's own model was edited after its build."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any

from graphrec.models.base import Model


def fingerprint(model: Model) -> str:
    """A digest of the methods and constants of an outside model's class; empty for our own."""
    return "" if model.is_built_in else _digest(type(model))


@cache
def _digest(kind: type) -> str:
    members = {
        name: value
        for base in reversed(kind.__mro__)
        if not base.__module__.startswith(("graphrec.", "builtins", "abc", "typing"))
        for name, value in vars(base).items()
        if not name.startswith("__") and isinstance(value, FunctionType | int | float | str)
    }
    members.pop("name", None)  # an entry point may give another
    return sha256(repr([*_flatten(tuple(sorted(members.items())))]).encode()).hexdigest()[:16]


def _flatten(value: Any) -> Iterator[object]:
    """What code does, without its file and line numbers. A notebook's cell has no source file."""
    if isinstance(value, FunctionType):
        yield from _flatten(value.__code__)
    elif isinstance(value, CodeType):
        yield from _flatten((value.co_code, value.co_names, value.co_consts))
    elif isinstance(value, tuple):
        for each in value:
            yield from _flatten(each)
    else:
        yield sorted(map(repr, value)) if isinstance(value, frozenset) else value
