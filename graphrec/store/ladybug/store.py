"""The embedded store: one Ladybug file, which is never changed, only replaced."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from threading import Lock, RLock
from typing import Any, TypeVar
from weakref import WeakSet

from graphrec.errors import NoGraphError, SettingError, StoreError
from graphrec.runtime.address_space import conserve_address_space
from graphrec.store.base import WAY_BACK, DamagedGraphError, Session, Store, Writer
from graphrec.store.ladybug.session import EmbeddedSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.ladybug.verified_file import VerifiedFile, inspect
from graphrec.store.ladybug.worker import Worker, WorkerLost
from graphrec.store.read_only import LADYBUG, check_read_only

T = TypeVar("T")
Identity = tuple[int, ...]

# How long a swap waits for this process's readers. One that takes longer keeps its old file.
_SECONDS_FOR_READERS = 2
_stores: WeakSet[EmbeddedStore] = WeakSet()
_stores_lock = Lock()


class EmbeddedStore(Store):
    """Each file is verified once, when it is opened. Threads may share the store."""

    FILE_NAME = "graph.lbug"
    way_back = WAY_BACK

    def __init__(self, path: Path) -> None:
        conserve_address_space()
        path = path.expanduser().resolve()
        self.path = path / self.FILE_NAME if path.is_dir() else path
        self.lock_path = Path(f"{self.path}.lock")
        self.name = str(self.path)
        self._open: tuple[Identity, Snapshot | DamagedGraphError] | None = None
        self._snapshots: WeakSet[Snapshot] = WeakSet()  # with those that are still being read
        self._workers: list[Worker] = []  # idle
        self._lock = RLock()
        with _stores_lock:
            _stores.add(self)

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        with self.reading() as opened:
            if opened is None:
                raise NoGraphError(self.path)
            return job(opened[1])

    @contextmanager
    def reading(self) -> Iterator[tuple[Snapshot, EmbeddedSession] | None]:
        """A session on the file as it is now, if there is one."""
        with ExitStack() as stack:
            with self._lock:
                snapshot = self._current()
                opened = (snapshot, stack.enter_context(snapshot.session())) if snapshot else None
            yield opened

    def query(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """In another process, since Ladybug crashes on some queries that only read."""
        check_read_only(text, LADYBUG)
        with self._lock:
            if not self._identity():
                raise NoGraphError(self.path)
            idle = self._workers
            idle[:] = [worker for worker in idle if worker.alive]
            worker = idle.pop() if idle else Worker()
        try:
            return worker.call(f"{__name__}:_run_query", self.path, text, dict(parameters))
        except WorkerLost:
            raise SettingError(
                "The query failed: it crashed the embedded store's engine, or used up the memory. "
                "The graph is unchanged."
            ) from None
        finally:
            with self._lock:
                if idle is self._workers:
                    idle.append(worker)
                else:  # the store was closed meanwhile
                    worker.close()

    def find_problems(self) -> list[str]:
        while identity := self._identity():
            try:
                with closing(VerifiedFile(self.path)) as file:
                    problems = inspect(self.path, file.checksum.size)
                if self._identity() == identity or not problems:
                    return problems
            except DamagedGraphError:
                if self._identity() == identity:
                    raise
        raise NoGraphError(self.path)

    def exists(self) -> bool:
        with self._lock:
            return self._current() is not None

    def writing(self) -> AbstractContextManager[Writer]:
        from graphrec.store.ladybug.writer import writing

        return writing(self)

    def close(self) -> None:
        with self._lock:
            self._retire()
            workers, self._workers = self._workers, []
            for worker in workers:
                worker.close()

    def _retire(self) -> None:
        if self._open and isinstance(self._open[1], Snapshot):
            self._open[1].close()
        self._open = None

    def _current(self) -> Snapshot | None:
        # What was opened counts only if the path still names the same file afterwards.
        while identity := self._identity():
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
                if self._identity() == identity:
                    raise
            else:
                self._open = identity, snapshot
                self._snapshots.add(snapshot)
        self._retire()
        return None

    def _identity(self) -> Identity | None:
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


@contextmanager
def released(path: Path) -> Iterator[None]:
    """Have every store of this process close the file, and open none meanwhile."""
    with _stores_lock:
        stores = [store for store in _stores if store.path == path]
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    with ExitStack() as locks:
        for store in stores:
            locks.enter_context(store._lock)
            store.close()
            for snapshot in list(store._snapshots):
                snapshot.closed.wait(deadline - time.monotonic())
        yield


_store_at = cache(EmbeddedStore)


def _run_query(path: Path, text: str, parameters: dict[str, Any]) -> list[dict[str, Any]]:
    """In the worker, which keeps the file open from one query to the next."""
    return _store_at(path).read(lambda session: session.records(text, parameters))
