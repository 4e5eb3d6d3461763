"""How the library tells of long work and of things worth knowing, without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

logger = logging.getLogger("graphrec")
_display: ContextVar[Display | None] = ContextVar("display", default=None)
_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


def notice(message: str) -> None:
    if (heard := _heard.get()) is not None:
        heard.append(message)
        return
    logger.info("%s", message)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Mark long work: `with task("Reading", 10) as advance: advance(1)`."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda steps: None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Gather this context's notices in a list, in place of logging them."""
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
