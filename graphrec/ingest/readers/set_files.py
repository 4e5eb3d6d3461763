"""Describing a file of a research set as data, and finding it by that description."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Frames, Load
from graphrec.ingest.readers.text import Head

_CATALOGUES = ("artists", "songs", None)


@dataclass(frozen=True)
class Located:
    """A file with the positions of our columns in it."""

    file: File
    positions: Mapping[str, int]
    width: tuple[int, int]
    header: tuple[int, str] | None = None
    separator: str = "\t"
    quoted: bool = False
    resaved: bool = False  # not laid out as it was downloaded

    def read(self) -> Iterator[pl.DataFrame]:
        """Its rows, as `cells.read_rows` gives them."""
        return cells.read_rows(
            self.file,
            self.positions,
            separator=self.separator,
            quoted=self.quoted,
            header=self.header,
            width=self.width,
        )


@dataclass(frozen=True, eq=False)
class SetFile:
    """A tab-separated file, known by its `header` or by a pattern for its first `rows`."""

    origin: str
    table: str | None  # None if it only serves another file
    columns: str  # ours, in the file's order, with "-" for one that is not read
    header: str = ""  # in lower case
    rows: str = ""
    # Header cells that no other table has. With these, any others may come and go.
    marks: str = ""
    name: str = ""  # a pattern that its name must match
    # A pattern for the names under which it is known by itself. Under any other, and always if
    # this is None, the set's listens must be in the load too.
    alone: str | None = ""
    quoted: bool = False
    finish: Callable[[Frames, Load], Frames] | None = None

    def locate(self, head: Head) -> Located | None:
        """Where our columns are in the file, if it looks like this one."""
        needed = self.marks.split() or self.header.split()
        for line, separator in product(head.lines if needed else [], cells.SEPARATORS):
            is_likely = separator in line[1] and needed[0] in line[1][:100_000].lower()
            found = is_likely and self._locate_by_header(head, line, separator)
            # Someone's own CSV may have the same header, and must not pass for public data.
            if found and (not found.resaved or self.marks or self.table in _CATALOGUES):
                return found
        if self.rows and head.has_rows_like(self.rows):
            ours = self.columns.split()
            positions = {name: at for at, name in enumerate(ours) if name != "-"}
            return Located(head.file, positions, (len(ours), len(ours)), quoted=self.quoted)
        return None

    def find(self, load: Load) -> Located | None:
        """The first of the load's files that looks like this one."""
        return next(iter(load.survey(self.locate).values()), None)

    def _locate_by_header(
        self, head: Head, line: tuple[int, str], separator: str
    ) -> Located | None:
        names = [name.lower() for name in cells.split(line[1][:100_000].rstrip(), separator)]
        theirs = self.header.split()
        if not (set(self.marks.split()) <= set(names) if self.marks else names == theirs):
            return None
        positions = {
            ours: names.index(name)
            for ours, name in zip(self.columns.split(), theirs, strict=False)
            if ours != "-" and name in names
        }
        quoted = separator != "\t" or '"' in line[1]
        width = (max(positions.values()) + 1, len(names))
        return Located(
            head.file, positions, width, line, separator, quoted, quoted or line != head.lines[0]
        )
