"""The embedded store: one Ladybug file, which is never changed, only replaced."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from graphrec.errors import NoGraphError, SettingError, StoreError
from graphrec.runtime.address_space import conserve_address_space
from graphrec.store.base import DamagedGraphError, Session, Store, Writer
from graphrec.store.inbox.locating import find_beside
from graphrec.store.ladybug.live_file import LiveFile
from graphrec.store.ladybug.verified_file import VerifiedFile
from graphrec.store.ladybug.worker import WorkerLost
from graphrec.store.read_only import LADYBUG, check_read_only

T = TypeVar("T")


class LadybugStore(Store):
    """The graph in the file at `path`, which is verified once, when it is opened."""

    FILE_NAME = "graph.lbug"

    def __init__(self, path: Path) -> None:
        conserve_address_space()
        try:
            path = path.expanduser().resolve()
            self.path = path / self.FILE_NAME if path.is_dir() else path
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", str(error).rstrip("."))
            raise StoreError(f"{path} cannot be read: {cause}.") from error
        self.name = str(self.path)
        self._file, self.inbox = LiveFile(self.path), find_beside(self.path)

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        with self._file.session() as opened:
            if opened is None:
                raise NoGraphError(self.path)
            return job(opened[1])

    def query(self, text: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        check_read_only(text, LADYBUG)
        if not self._file.identity():
            raise NoGraphError(self.path)
        try:
            with self._file.worker() as worker:  # Ladybug crashes on some queries that only read
                return worker.call(f"{__name__}:_run_query", self.path, text, dict(parameters))
        except WorkerLost:
            raise SettingError(
                "The query failed: it crashed the embedded store's engine, or used up the memory. "
                "The graph is unchanged."
            ) from None

    def verify(self) -> None:
        # Problems count only if no writer replaced the file meanwhile.
        while identity := self._file.identity():
            try:
                with closing(VerifiedFile(self.path)) as file:
                    return file.inspect()
            except DamagedGraphError:
                if self._file.identity() == identity:
                    raise
        raise NoGraphError(self.path)

    def exists(self) -> bool:
        return self._file.exists()

    def writing(self) -> AbstractContextManager[Writer]:
        from graphrec.store.ladybug.writer import open_writer  # needs Polars

        return open_writer(self._file)

    def close(self) -> None:
        self._file.close()
        self.inbox.close()


_store_at = cache(LadybugStore)


def _run_query(path: Path, text: str, parameters: dict[str, Any]) -> list[dict[str, Any]]:
    """In the worker, which keeps the file open from one query to the next."""
    return _store_at(path).read(lambda session: session.records(text, parameters))
