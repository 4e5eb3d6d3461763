"""Pages of zeros where there can be none, in a file that has no checksum.

Only nodes need this: an edge is stored twice, and its copies are compared. A whole graph has
pages of zeros too, so where one could be data we take it for data.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.ladybug.seal import PAGE
from graphrec.store.queries import read_query

_BLANK = bytes(PAGE)
_BITS = {"BOOL": 1, "UINT8": 8, "UINT32": 32}
_BORDER = 16  # bytes on each side of a blank page, in which real data is not all zeros
_RUN = bytes(512)  # data with so many zeros in a row may have a blank page too
_NEARBY = 16  # pages
_EXCEPTIONS_A_PAGE = PAGE // 12  # each is a float and its position
_OTHER_COORDINATE = {"latitude": "longitude", "longitude": "latitude"}


class _Extent(NamedTuple):
    """The pages of one part of a column, as Ladybug lists them."""

    column: str
    kind: str
    start: int
    pages: int
    values: int
    compression: str

    @property
    def bits(self) -> int:
        """How many bits a value takes."""
        packed = re.search(r"\[(\d+)\]", self.compression)
        return int(packed[1]) if packed else _BITS.get(self.kind, 64)

    @property
    def exceptions(self) -> int:
        """How many floats could not be packed."""
        found = re.search(r"(\d+) Exceptions", self.compression)
        return int(found[1]) if found else 0

    @property
    def used(self) -> int:
        """The pages that surely hold values. Any others are room to grow."""
        return min(self.pages, -(-self.values * self.bits // (8 * PAGE)))


def find_blank_pages(session: Session, path: Path) -> Iterator[str]:
    """A problem for each table of nodes that has such a page."""
    with path.open("rb") as file:
        for nodes in schema.NODES:
            if _Table(session, file, nodes).has_lost_page():
                yield f"A page of the {nodes.name} nodes holds only zeros."


class _Table:
    """One table of nodes, as it lies in the file."""

    def __init__(self, session: Session, file: BinaryIO, nodes: schema.NodeTable) -> None:
        self._session, self._file, self._nodes = session, file, nodes
        self._columns: dict[str, list[_Extent]] = defaultdict(list)
        for row in session.rows(read_query("ladybug/pages", Label=nodes.name)):
            self._columns[row[0]].append(_Extent(*row))

    def has_lost_page(self) -> bool:
        return any(
            self._is_damaged(extent, number)
            for extents in self._columns.values()
            for number, extent in enumerate(extents)
            if extent.pages
        )

    def _is_damaged(self, extent: _Extent, number: int) -> bool:
        name, _, role = extent.column.rpartition("_")
        kind, is_slots = self._nodes.columns.get(name), extent.kind.endswith("_slots")
        # Slots belong to an index. Other checks cover these columns, which may be all zeros.
        if not is_slots and extent.column in ("_PK", "listeners"):
            return False
        # Numbers are updated in place, which can clear a null mask. Text is always written anew.
        if extent.kind == "BOOL" and kind != "STRING":
            return False
        self._file.seek(extent.start * PAGE)
        pages = [self._file.read(PAGE) for _ in range(extent.pages)]
        # Floats that cannot be packed are listed after those that can, which may take no bits.
        listed = sum(page != _BLANK for page in pages[extent.used :])
        if listed * _EXCEPTIONS_A_PAGE < extent.exceptions:
            return True
        pages = pages if is_slots else pages[: extent.used]
        if not (blank := [index for index, page in enumerate(pages) if page == _BLANK]):
            return False
        is_text = extent.kind == "UINT8" and (self._nodes, name) != (schema.ARRAYS, "data")
        # The offsets of strings and lists rise.
        is_rising = extent.kind == "UINT64" and kind != "DOUBLE[]"
        # A column of one value takes no page at all, so any other has a bit set somewhere.
        if is_slots or is_text or is_rising or len(blank) == len(pages):
            return True
        padding = PAGE % (4 * extent.bits)  # values are packed 32 at a time
        if any(_is_hole(pages, index, padding) for index in blank):
            return True
        first = sum(earlier.values for earlier in self._columns[extent.column][:number])
        rows = range(first, first + extent.values)
        if (kind, role) == ("STRING", "index"):  # each text in the dictionary belongs to some row
            return self._count(name, rows) < self._columns[f"{name}_offset"][number].values
        if other := _OTHER_COORDINATE.get(extent.column):  # homes do not lie along one line
            step = 8 * (PAGE - padding) // extent.bits
            spans = (rows[index * step :][:step] for index in blank)
            return any(
                0 < 2 * self._count(extent.column, s) <= self._count(other, s) for s in spans
            )
        return False

    def _count(self, column: str, rows: range) -> int:
        text = read_query("ladybug/distinct_values", Label=self._nodes.name, column=column)
        return int(self._session.value(text, first=rows.start, stop=rows.stop))


def _is_hole(pages: list[bytes], index: int, padding: int) -> bool:
    """Whether zeros begin and end just where this page does, in data that has no other runs."""
    if index == len(pages) - 1:
        return False
    before = b"".join(page[: PAGE - padding] for page in pages[max(0, index - _NEARBY) : index])
    after = b"".join(pages[index + 1 : index + 1 + _NEARBY]).rstrip(b"\0")
    sharp = any(after[:_BORDER]) and (not index or any(before[-_BORDER:]))
    return sharp and _RUN not in before and _RUN not in after
