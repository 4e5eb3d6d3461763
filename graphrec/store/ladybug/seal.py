"""The checksum that an embedded graph carries, and that is verified before Ladybug parses it.

Ladybug's header takes 49 bytes of the first page and ignores the rest, so the checksum is
stored there, as the "seal". It travels with the file, and no truncation removes it alone.
"""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from zlib_ng.zlib_ng import crc32  # the same sums as zlib's, several times as fast

PAGE = 4096
_HEADER = 49
_MAGIC = b"graphrec seal 1\n"
_SEAL = struct.Struct(f"<{len(_MAGIC)}sQI")
_START, _END = 128, 128 + _SEAL.size
_CHUNK = 1 << 18  # stays in the processor's cache between reading and summing


class Checksum(NamedTuple):
    """The size and CRC of a file. The CRC leaves out the bytes where the seal lies."""

    size: int
    crc: int


def compute_checksum(file: BinaryIO, copy: Callable[[bytes], object] | None = None) -> Checksum:
    """Read the file from its start. `copy` is given the very bytes that were summed."""
    file.seek(0)
    size = crc = 0
    while chunk := file.read(_CHUNK):
        crc = crc32(chunk if size else chunk[:_START] + chunk[_END:], crc)
        size += len(chunk)
        if copy:
            copy(chunk)
    return Checksum(size, crc)


def read_seal(file: BinaryIO) -> Checksum | None:
    """What the file's checksum was when it was written, if it says."""
    file.seek(_START)
    magic, size, crc = _SEAL.unpack(file.read(_SEAL.size).ljust(_SEAL.size))
    return Checksum(size, crc) if magic == _MAGIC else None


def write_seal(path: Path) -> None:
    """Seal a file that Ladybug has closed."""
    with path.open("r+b") as file:
        # Ladybug fills the rest of the page with stale memory, which may hold what was erased.
        file.seek(_HEADER)
        file.write(bytes(PAGE - _HEADER))
        checksum = compute_checksum(file)
        file.seek(_START)
        file.write(_SEAL.pack(_MAGIC, *checksum))
