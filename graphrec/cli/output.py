"""Results to standard output; notices and progress to standard error."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Option

from graphrec.cli.options import Json
from graphrec.errors import SettingError
from graphrec.runtime import progress
from graphrec.saving import write_csv

Rows = Iterable[Sequence[Any]]
# A name could otherwise send commands to the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _LossyStderr(io.FileIO):
    """Standard error. A notice that cannot be shown must not stop a write, or the clearing up."""

    lost = False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            _LossyStderr.lost = True
            return len(data)


def prepare_streams() -> None:
    """Make the standard streams fit for any name, and for a terminal that goes away."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, so writing to it shall fail
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDONLY), "w"))
    # A pipe's own encoding may lack the letters of a name.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if sys.platform != "win32":  # its console takes no raw bytes
        raw = _LossyStderr(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stderr.encoding, "backslashreplace", line_buffering=True
        )


def notices_were_lost() -> bool:
    """Whether standard error refused anything."""
    return _LossyStderr.lost


def discard(stream: TextIO) -> None:
    """Drop what could not be written, or Python would try again at exit, and complain."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say(message: str) -> None:
    """Print a message to standard error."""
    print(_CONTROLS.sub("\ufffd", message), file=sys.stderr)


@dataclass(frozen=True)
class Format:
    """The options that choose how a result is printed. With neither, it is a table."""

    as_json: Json = False
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise SettingError("Choose --json or --csv, not both.")

    @property
    def is_table(self) -> bool:
        """Whether a person will read the result."""
        return not (self.as_json or self.as_csv)

    def show(
        self, result: Any, columns: Sequence[str], rows: Rows, title: str | None = None
    ) -> None:
        """Print `result` as JSON, or its `rows` as CSV or a table."""
        if self.as_json:
            print_json(result)
        elif self.as_csv:
            write_csv(sys.stdout, columns, rows)
        else:
            print_table(columns, rows, title)


def print_json(result: Any) -> None:
    """Print a result, which may hold dataclasses, as JSON."""
    print(json.dumps(result, indent=1, default=_to_json))


def _to_json(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def print_table(columns: Sequence[str], rows: Rows, title: str | None = None) -> None:
    """Print rows as a table, with columns of numbers aligned right."""
    rows = list(rows)
    table = Table(
        title=title and Text(_format_cell(title), "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for index, column in enumerate(columns):
        numbers = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(
            Text(_format_cell(column)), justify="right" if numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_format_cell(value)) for value in row))
    # In a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def _format_cell(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return "" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _CONTROLS.sub("\ufffd", str(value))


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def reporting() -> Iterator[None]:
    """Within this context, the library's notices and progress show on standard error."""
    handler = _NoticeHandler()
    progress.logger.addHandler(handler)
    progress.logger.setLevel(logging.INFO)
    # The driver would log its retries and routing failures ahead of our one clear error.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    try:
        with progress.show_on(_show_bar):
            yield
    finally:
        progress.logger.removeHandler(handler)


def _show_bar(label: str, total: int | None) -> AbstractContextManager[progress.Advance]:
    if not sys.stderr.isatty():
        return nullcontext(lambda steps: None)
    from graphrec.cli.bars import show_bar  # the door to rich.progress, which no list needs

    return show_bar(_format_cell(label), total)
