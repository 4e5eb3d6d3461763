"""Unpacked files, kept end to end in one temporary file that has no name.

Exports hold private data. The system frees a nameless file however the process ends.
"""

import errno
import io
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import IO, Any


class Spool:
    """Holds any number of files on one descriptor."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._size = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        # Made at first use, as plain files must load where there is no temporary folder.
        return tempfile.TemporaryFile(prefix="graphrec-")

    def add(self, blocks: Iterable[bytes]) -> "SpooledFile":
        """Store one file. Its blocks may come from an earlier file of this spool."""
        start = self._size
        for block in blocks:
            with self._lock:
                self._file.seek(self._size)
                self._size += self._file.write(block)
        return SpooledFile(self, start, self._size - start)

    def read_into(self, buffer: memoryview, offset: int) -> int:
        """Fill `buffer` from `offset` on, and return the number of bytes read."""
        with self._lock:
            self._file.seek(offset)
            return self._file.readinto(buffer)  # type: ignore[attr-defined]

    def close(self) -> None:
        """Free the space of all its files."""
        if "_file" in vars(self):
            self._file.close()


@dataclass(frozen=True)
class SpooledFile:
    """A stretch of a spool, which opens as a `Path` does."""

    spool: Spool
    start: int
    size: int

    def open(self, mode: str = "rb") -> IO[bytes]:
        """A stream of its bytes."""
        return io.BufferedReader(_Window(self))


@dataclass(frozen=True)
class SpooledPath:
    """A folder of an archive, or a name in it, with the methods of `Path` that a backup needs."""

    folder: str
    files: Mapping[str, SpooledFile]
    name: str = ""

    def __str__(self) -> str:
        return f"{self.folder}/{self.name}" if self.name else self.folder

    def __truediv__(self, name: str) -> "SpooledPath":
        return SpooledPath(self.folder, self.files, name)

    def is_file(self) -> bool:
        """Whether the folder has a file of this name."""
        return self.name in self.files

    def read_bytes(self) -> bytes:
        """The file's content."""
        with self.files[self.name].open() as stream:
            return stream.read()


class _Window(io.RawIOBase):
    """Reads one file of a spool, with a position of its own."""

    def __init__(self, file: SpooledFile) -> None:
        self.file, self.position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = (0, self.position, self.file.size)[whence] + offset
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(0, self.file.size - self.position)]
        count = self.file.spool.read_into(wanted, self.file.start + self.position) if wanted else 0
        self.position += count
        return count

    def readall(self) -> bytes:
        return self.read(max(0, self.file.size - self.position)) or b""
