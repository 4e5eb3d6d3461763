"""What a format's reader is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, TypeVar

import polars as pl

from graphrec.errors import InputError
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.headers import Matcher
from graphrec.ingest.readers.text import Head, assume_utf8

BROKEN = "broken row"
UNREADABLE_TEXT = "unreadable text"
SHA1 = "[0-9a-f]{40}"
DAY = 86_400

DateOrder = Literal["dmy", "mdy"]
# What a file's times are in: UTC; the zone that each states, or else the user's; or the user's
# zone even if they look like Unix time.
Zone = Literal["utc", "stated", "local"]
Frames = Iterable[pl.DataFrame]
T = TypeVar("T")


class UnusableFileError(InputError):
    """An error for a file that the user named. In a folder or an archive it is passed over."""


class UnreadHistoryError(UnusableFileError):
    """The file seems to hold listens, so its cause is told even when it is passed over."""


@dataclass(frozen=True, eq=False)
class Frame:
    """A pandas or Polars frame, with the name by which messages call it."""

    name: str
    data: Any


@dataclass(frozen=True)
class Reading:
    """A recognised file.

    Its frames hold `line` and columns of `batch.COLUMNS` as unchecked text. They may give a reason
    to leave a row out: in `fault` if the row is bad, in `skip` if it is sound but not wanted.
    Those of an export may hold a username in `owner`.
    """

    table: str
    source: str
    frames: Frames
    origin: str | None = None
    unit: str = "line"  # what the column `line` counts
    owner: str | None = None  # the username that an export carries outside its rows
    account: str | None = None  # a username that only tells two people's exports apart
    separator: str | None = None  # of a table that a person may have saved, in any locale
    tabular: bool = False  # a spreadsheet may have rewritten its times
    zone: Zone = "utc"
    # Makes the table "private_spans" from all the frames, with a `user` and `time` in seconds.
    private_spans: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    # Makes the final rows from all the frames, and from their `time`s in seconds.
    join_events: Callable[[pl.DataFrame, pl.Series], pl.DataFrame] | None = None


# For a file that has no rows of its own, but serves another: HetRec's names of tags, say.
COMPANION = Reading("", "", ())


@dataclass
class Load:
    """The options and the files of one call to `read`."""

    files: list[File]
    user: str | None
    columns: Matcher
    date_order: DateOrder | None
    strict: bool
    timezone: str | None = None
    encoding: str | None = None
    # The rest is learned while the files are read.
    user_was_needed: bool = False
    renamed: set[str] = field(default_factory=set)  # owners whom `user` overrode
    accounts: dict[str, tuple[str, str]] = field(default_factory=dict)  # service: name and file
    files_with_account: set[str] = field(default_factory=set)
    parquet_excess: int = 0  # bytes unpacked beyond what the files' sizes allow
    columns_found: set[str] = field(default_factory=set)  # of those that the caller mapped
    columns_ignored: dict[str, None] = field(default_factory=dict)  # an ordered set
    _surveys: dict[Callable[[Head], Any], dict[PurePath, Any]] = field(default_factory=dict)

    def survey(self, look: Callable[[Head], T | None]) -> dict[PurePath, T]:
        """What `look` finds first in each folder. The files are read once, however many ask."""
        if look not in self._surveys:
            self._surveys[look] = {}
            for file in self.files:
                if found := look(Head(assume_utf8(file))):
                    self._surveys[look].setdefault(PurePath(file.name).parent, found)
        return self._surveys[look]

    def find_nearest(self, file: File, look: Callable[[Head], T | None]) -> T | None:
        """What `look` finds in the file's folder, or else in the closest folder above it."""
        found = self.survey(look)
        return next((found[at] for at in PurePath(file.name).parents if at in found), None)


def add_columns(frames: Frames, **columns: pl.Expr) -> Iterator[pl.DataFrame]:
    """Each frame with these columns added or replaced."""
    return (frame.with_columns(**columns) for frame in frames)


def flag(condition: pl.Expr, words: str) -> pl.Expr:
    """`words` in the rows where `condition` holds, and null in the others."""
    return pl.when(condition).then(pl.lit(words))
