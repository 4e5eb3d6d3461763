"""Pages of zeros where there can be none, in a file that has no checksum.

Only nodes need this: an edge is stored twice, and its copies are compared. A whole graph has
pages of zeros too, so where one could be data we take it for data.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.ladybug.seal import PAGE
from graphrec.store.queries import read_query

_BLANK = bytes(PAGE)
_BITS = {"UINT8": 8, "UINT32": 32}
_BORDER = 16  # bytes on each side of a blank page, in which real data is not all zeros
_RUN = bytes(512)  # data with so many zeros in a row may have a blank page too
_NEARBY = 16  # pages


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
    def used(self) -> int:
        """The pages that surely hold values. Any others are room to grow."""
        return min(self.pages, -(-self.values * self.bits // (8 * PAGE)))


def find_blank_pages(session: Session, path: Path) -> Iterator[str]:
    """A problem for each table of nodes that has such a page."""
    with path.open("rb") as file:
        for nodes in schema.NODES:
            extents = map(
                _Extent._make, session.rows(read_query("ladybug/pages", Label=nodes.name))
            )
            if any(_has_lost_page(file, nodes, extent) for extent in extents):
                yield f"A page of the {nodes.name} nodes holds only zeros."


def _has_lost_page(file: BinaryIO, nodes: schema.NodeTable, extent: _Extent) -> bool:
    is_slots = extent.kind.endswith("_slots")
    # Slots belong to an index. Other checks cover these columns, which may rightly be all zeros.
    if not is_slots and (extent.column in ("_PK", "listeners") or extent.kind == "BOOL"):
        return False
    # Floats that cannot be packed are listed after those that can, which may take no bits at all.
    if re.search(r"[1-9]\d* Exceptions", extent.compression):
        file.seek((extent.start + extent.used) * PAGE)
        if not any(file.read((extent.pages - extent.used) * PAGE)):
            return True
    file.seek(extent.start * PAGE)
    pages = [file.read(PAGE) for _ in range(extent.pages if is_slots else extent.used)]
    blank = [index for index, page in enumerate(pages) if page == _BLANK]
    is_text = extent.kind == "UINT8" and not (
        nodes is schema.ARRAYS and extent.column == "data_data"
    )
    # The offsets of strings and lists, in `<column>_offset`, rise.
    is_rising = extent.kind == "UINT64" and nodes.columns.get(extent.column[:-7]) != "DOUBLE[]"
    # A column of one value takes no page at all, so a lone page holds at least two.
    if is_slots or is_text or is_rising or len(pages) <= 1:
        return bool(blank)
    padding = PAGE % (4 * extent.bits)  # values are packed 32 at a time
    return any(_is_hole(pages, index, padding) for index in blank)


def _is_hole(pages: list[bytes], index: int, padding: int) -> bool:
    """Whether zeros begin and end just where this page does, in data that has no other runs."""
    if index == len(pages) - 1:
        return False
    before = b"".join(page[: PAGE - padding] for page in pages[max(0, index - _NEARBY) : index])
    after = b"".join(pages[index + 1 : index + 1 + _NEARBY]).rstrip(b"\0")
    sharp = any(after[:_BORDER]) and (not index or any(before[-_BORDER:]))
    return sharp and _RUN not in before and _RUN not in after
