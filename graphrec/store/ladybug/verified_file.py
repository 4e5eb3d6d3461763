"""Deciding whether a file may be given to Ladybug, which notices few damaged pages."""

import errno
import hashlib
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Lock

from platformdirs import user_cache_path

from graphrec.errors import StoreError
from graphrec.runtime.progress import task
from graphrec.store.base import DamagedGraphError
from graphrec.store.ladybug.seal import PAGE, Checksum, compute_checksum, read_seal
from graphrec.store.ladybug.worker import Worker, WorkerLost

_LADYBUG_MAGIC = b"LBUG"
_FIND_PROBLEMS = "graphrec.store.ladybug.inspection:find_problems"
_CHANGED = "Its bytes do not match the checksum that it was written with."


class VerifiedFile:
    """An open file that matches its seal or, if it has none, passed an inspection.

    Release 0.1.0 wrote no seal, and another program that opens the file for writing removes it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        try:
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            raise StoreError(f"{path} cannot be read: {error.strerror}.") from error
        try:
            self._check_on_opening()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def verify(self, copy: Callable[[bytes], object] | None = None) -> None:
        """Read it all again. `copy` is given the bytes as they are verified."""
        with self._lock:
            if self._compute(copy) != self.checksum or bool(read_seal(self._file)) != self.sealed:
                raise DamagedGraphError(self.path, _CHANGED)

    def inspect(self) -> None:
        """Read every row in a process of its own. A fault raises `DamagedGraphError`."""
        # About ten times the seconds, and four times the bytes, of a whole graph with no builds.
        limits = 10 + self.checksum.size / 1e6, 2e9 + 50 * self.checksum.size
        with task("Checking the graph"), closing(Worker()) as worker:
            try:
                problems = worker.call(_FIND_PROBLEMS, self.path, limits=limits)
            except WorkerLost as lost:
                problems = [f"The process that read it {lost}."]
        if problems:
            raise DamagedGraphError(self.path, *problems)

    def _compute(self, copy: Callable[[bytes], object] | None = None) -> Checksum:
        try:
            return compute_checksum(self._file, copy)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            raise DamagedGraphError(self.path, "The disk cannot read all of it.") from error

    def _check_on_opening(self) -> None:
        header, seal = self._file.read(PAGE), read_seal(self._file)
        self.sealed = seal is not None
        if not (seal or header.startswith(_LADYBUG_MAGIC)):
            raise DamagedGraphError(self.path, "It does not begin as a graph does, if it is one.")
        self.checksum = self._compute()
        if self.checksum.size < (seal.size if seal else PAGE):
            raise DamagedGraphError(self.path, "It has been cut short.")
        if seal and seal != self.checksum:
            raise DamagedGraphError(self.path, _CHANGED)
        if seal:
            return
        # An inspection reads every row, so one that passed is remembered for these very bytes.
        name = hashlib.sha256(header + repr(self.checksum).encode()).hexdigest()
        passed = user_cache_path("graphrec", appauthor=False) / "inspected" / name
        if os.path.exists(passed):  # noqa: PTH110 (false, too, where we may not look)
            return
        self.inspect()
        self.verify()
        with suppress(OSError):
            passed.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            passed.touch()
