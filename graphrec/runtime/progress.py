"""Progress and notices: how the library reports to its caller without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from graphrec.runtime.context import set_within

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

logger = logging.getLogger("graphrec")
_display: ContextVar[Display | None] = ContextVar("display", default=None)
_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notice(message: str) -> None:
    """Tell the user something: in the log, or in the list of `collect_notices` if one is open."""
    if (notices := _collected.get()) is not None:
        notices.append(message)
        return
    logger.info("%s", message)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Mark long work: `with task("Reading", 10) as advance: advance(1)`."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda steps: None)


def show_on(display: Display) -> AbstractContextManager[Display]:
    """Within this context, each `task` opens `display(label, total)`."""
    return set_within(_display, display)


def collect_notices() -> AbstractContextManager[list[str]]:
    """Gather this context's notices in a list, in place of logging them."""
    return set_within(_collected, [])


@contextmanager
def skip_repeated_notices(told: set[str]) -> Iterator[None]:
    """As this context ends, pass on those of its notices that are not in `told`, and add them."""
    notices: list[str] = []
    try:
        with collect_notices() as notices:
            yield
    finally:
        for message in notices:
            if message not in told:
                told.add(message)
                notice(message)
