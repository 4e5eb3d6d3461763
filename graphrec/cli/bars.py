"""Progress bars on a terminal's standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from graphrec.runtime.progress import Advance

_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeElapsedColumn(),
    console=Console(stderr=True),
    transient=True,
    redirect_stdout=False,
)


@contextmanager
def show_bar(label: str, total: int | None) -> Iterator[Advance]:
    """Show one bar beside any others, and give the function that advances it."""
    _bars.start()
    task = _bars.add_task(label, total=total)
    try:
        yield lambda steps: _bars.advance(task, steps)
    finally:
        _bars.remove_task(task)
        if not _bars.tasks:
            _bars.stop()
