"""Progress bars on a terminal's standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from graphrec.runtime.progress import Advance


class _DoneColumn(TaskProgressColumn):
    """The share that is done or, with no known total, the count."""

    def render(self, task: Task) -> Text:
        if task.total is None and task.completed:
            return Text(f"{task.completed:,.0f}", "progress.percentage")
        return super().render(task)


_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    _DoneColumn(),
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
