"""Writing the embedded store: make the next file beside the live one, check it, swap it in.

Ladybug can lose a table without an error when it is killed or the disk fills, and keeps deleted
text in its file. Neither matters to a file that is not yet in service.
"""

import math
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from graphrec.errors import StoreError
from graphrec.runtime.address_space import measure_address_space_left
from graphrec.runtime.overwriting import sync_path
from graphrec.runtime.progress import notice
from graphrec.store.base import WAITING, DamagedGraphError, Session, Writer
from graphrec.store.change import Change, frame
from graphrec.store.ladybug.database import connect, open_database, read_marker
from graphrec.store.ladybug.draft import Draft, copy_live
from graphrec.store.ladybug.live_file import LiveFile
from graphrec.store.ladybug.seal import write_seal
from graphrec.store.ladybug.session import LadybugSession
from graphrec.store.ladybug.snapshot import Snapshot
from graphrec.store.migration import add_migration
from graphrec.store.schema import EdgeTable, NodeTable
from graphrec.store.state import State

_SECONDS_TO_WAIT_FOR_LOCK = 3600


@contextmanager
def open_writer(live: LiveFile) -> Iterator[Writer]:
    """Hold the lock, with an empty scratch folder beside the file."""
    live.exists()  # a damaged, newer or foreign file is refused before anything is made beside it
    path, scratch = live.path, Path(f"{live.path}.writing")
    with ExitStack() as stack:
        try:
            first = not live.lock_path.exists()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(live.lock_path, mode=0o600)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                notice(WAITING)
                lock.acquire(timeout=_SECONDS_TO_WAIT_FOR_LOCK)
            stack.callback(lock.release)
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed writer left
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            scratch.mkdir(mode=0o700)
            if first and path.exists() and not path.stat().st_size:
                path.unlink()  # beside a lock, it would be taken for an emptied graph
        except Timeout:
            raise StoreError(f"Another graphrec is still writing to {path}.") from None
        except OSError as error:
            raise StoreError(f"{path} cannot be written: {error.strerror}.") from error
        yield LadybugWriter(live, scratch / "next.lbug", stack.enter_context(ExitStack()))


class LadybugWriter(Writer):
    """Commits by way of the file `draft`. Its session on the live file ends with `reading`."""

    session: LadybugSession
    _snapshot: Snapshot | None

    def __init__(self, live: LiveFile, draft: Path, reading: ExitStack) -> None:
        self._live, self._draft, self._reading = live, draft, reading
        opened = reading.enter_context(live.session())
        self._snapshot, self.session = opened or (None, _EmptySession(None, State()))
        self.session.verify()
        self._copying: Future[None] | None = None

    def prepare(self) -> None:
        if self._snapshot:
            beside = self._reading.enter_context(ThreadPoolExecutor(1))
            self._copying = beside.submit(self._copy_ahead, self._snapshot)

    def _copy_ahead(self, live: Snapshot) -> None:
        copy_live(live, self._draft)
        sync_path(self._draft)  # or the first checkpoint would wait for the disk

    def commit(self, change: Change) -> None:
        path = self._live.path
        add_migration(change, self.session)
        try:
            if self._copying:
                self._copying.result()
            expected = Draft(self._draft, self._snapshot, self.session, change).write()
            write_seal(self._draft)
            self._check_draft(expected, change.state)
            self._draft.chmod(0o600)
            sync_path(self._draft)
            self._reading.close()
            self._live.replace_with(self._draft)
        except DamagedGraphError:
            raise
        except (OSError, RuntimeError, StoreError) as error:
            if str(error).startswith("KeyboardInterrupt"):  # as the engine reports a Ctrl-C
                raise KeyboardInterrupt from None
            full = shutil.disk_usage(path.parent).free < 1 << 20
            cause = "the disk is full" if full else str(error).rstrip(".")
            if "buffer pool is full" in cause and measure_address_space_left() < math.inf:
                cause = "`ulimit -v` leaves too little address space for a write this large"
            raise StoreError(f"{path} could not be written, and is unchanged: {cause}.") from error
        sync_path(path.parent)

    def _check_draft(self, expected: dict[str, int], state: State) -> None:
        """A `Snapshot` would work out the checksum a second time."""
        try:
            with (
                open_database(self._draft, self._draft.stat().st_size, read_only=True) as database,
                connect(database, threads=1) as connection,
            ):
                session = LadybugSession(connection, State())
                _, written = read_marker(session, self._draft)
                found = {name: session.count(name) for name in expected}
        except DamagedGraphError as error:
            raise StoreError("the new file could not be read back") from error
        if found != expected or written.revision != state.revision:
            raise StoreError("the new file did not hold all its rows")


class _EmptySession(LadybugSession):
    """What the first load compares its rows with."""

    def rows(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        return []

    def nodes(self, table: NodeTable) -> pl.DataFrame:
        return frame(table)

    def edges(self, table: EdgeTable, sources: Sequence[str] | None = None) -> pl.DataFrame:
        return frame(table)

    coded_edges = Session.coded_edges
