"""Progress and notices: how the library reports to its caller without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

logger = logging.getLogger("graphrec")
_display: ContextVar[Display | None] = ContextVar("display", default=None)
_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notice(message: str) -> None:
    """Tell the user something: in the log, or in the list of `collected_notices` if one is open."""
    if (notices := _collected.get()) is not None:
        notices.append(message)
        return
    logger.info("%s", message)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Mark long work: `with task("Reading", 10) as advance: advance(1)`."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda steps: None)


@contextmanager
def show_on(display: Display) -> Iterator[None]:
    """Within this context, each `task` opens `display(label, total)`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gather this context's notices in a list, in place of logging them."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)
