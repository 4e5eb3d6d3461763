"""Setting a context variable for the length of a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def set_within(variable: ContextVar[T | None], value: T) -> Iterator[T]:
    """Yield the value, which the variable holds until the block ends."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)
