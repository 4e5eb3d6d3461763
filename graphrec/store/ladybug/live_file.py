"""The file that a path names now, opened again whenever a writer has replaced it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock, RLock
from weakref import WeakSet

from graphrec.errors import StoreError
from graphrec.store.base import DamagedGraphError
from graphrec.store.ladybug.session import LadybugSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.ladybug.worker import Worker

Identity = tuple[int, ...]

# How long a swap waits for this process's readers. One that takes longer keeps its old file.
_SECONDS_FOR_READERS = 2
_instances: WeakSet[LiveFile] = WeakSet()
_instances_lock = Lock()


class LiveFile:
    """All that holds one graph's file open: its snapshots, and the workers that query it."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock_path = path, Path(f"{path}.lock")
        self._open: tuple[Identity, Snapshot | DamagedGraphError] | None = None
        self._snapshots: WeakSet[Snapshot] = WeakSet()  # old ones too, while they are being read
        self._idle_workers: list[Worker] = []
        self._lock = RLock()
        with _instances_lock:
            _instances.add(self)

    def exists(self) -> bool:
        """Whether there is a graph. A damaged, newer or foreign file raises an error."""
        with self._lock:
            return self._current() is not None

    @contextmanager
    def session(self) -> Iterator[tuple[Snapshot, LadybugSession] | None]:
        """The file as it is now and a session on it, or None if there is no graph."""
        with ExitStack() as stack:
            with self._lock:
                snapshot = self._current()
                opened = (snapshot, stack.enter_context(snapshot.session())) if snapshot else None
            yield opened

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        """Lend an idle process, or start one."""
        with self._lock:
            idle = self._idle_workers
            idle[:] = [worker for worker in idle if worker.alive]
            worker = idle.pop() if idle else Worker()
        try:
            yield worker
        finally:
            with self._lock:
                if idle is self._idle_workers:
                    idle.append(worker)
                else:  # `close` came meanwhile
                    worker.close()

    def replace_with(self, draft: Path) -> None:
        """Swap `draft` in. This process closes the file first, or Windows would refuse."""
        with _instances_lock:
            holders = [each for each in _instances if each.path == self.path]
        deadline = time.monotonic() + _SECONDS_FOR_READERS
        with ExitStack() as locks:
            for holder in holders:
                locks.enter_context(holder._lock)
                holder.close()
                for snapshot in list(holder._snapshots):
                    snapshot.closed.wait(deadline - time.monotonic())
            draft.replace(self.path)

    def close(self) -> None:
        """Let go of the file. Sessions that have begun go on to their end."""
        with self._lock:
            self._retire()
            workers, self._idle_workers = self._idle_workers, []
            for worker in workers:
                worker.close()

    def _retire(self) -> None:
        old, self._open = self._open, None  # first, as Ctrl-C may leave it half closed
        if old and isinstance(old[1], Snapshot):
            old[1].close()

    def _current(self) -> Snapshot | None:
        # What was opened counts only if the path still names the same file afterwards.
        while identity := self.identity():
            if self._open and self._open[0] == identity:
                opened = self._open[1]
                if isinstance(opened, DamagedGraphError):
                    raise DamagedGraphError(*opened.args)
                if not opened.damaged:
                    return opened
            self._retire()
            try:
                snapshot = Snapshot(self.path)
            except DamagedGraphError as error:
                self._open = identity, DamagedGraphError(*error.args)
            except StoreError:
                if self.identity() == identity:
                    raise
            else:
                self._open = identity, snapshot
                self._snapshots.add(snapshot)
        self._retire()
        return None

    def identity(self) -> Identity | None:
        """What tells this file from the next one, or None if there is no graph."""
        try:
            status = os.stat(self.path)  # noqa: PTH116 (asked on every request)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"{self.path} cannot be read: {error.strerror}.") from error
        if status.st_size:
            return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
        if self.lock_path.exists():
            raise DamagedGraphError(self.path, "It is empty, though it has been written to.")
        return None
