"""What a live server does by itself, in the background."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Event, Thread
from typing import Self

from filelock import FileLock, Timeout

from graphrec.community import schedule
from graphrec.community.child import Fault, describe_fault
from graphrec.community.jobs import Job, JobRunner
from graphrec.community.public import PublicGraph
from graphrec.data.vocabulary import LEVELS
from graphrec.errors import GraphrecError
from graphrec.runtime.progress import notice
from graphrec.store.inbox.faulty import retry_faulty
from graphrec.store.inbox.members import read_members
from graphrec.store.inbox.uploads import drop_arriving

_SECONDS_A_LOOK = 5


@dataclass(frozen=True)
class LastFailure:
    """The latest task that failed, whether or not it has succeeded since."""

    time: str
    job: str
    cause: str


class Upkeep:
    """Runs every job while it is open. Of several servers on one inbox, one at a time does."""

    def __init__(self, graph: PublicGraph, url: str) -> None:
        self.failure: LastFailure | None = None
        self._graph, self._url, store = graph, url, graph.store
        self._lock = FileLock(f"{store.inbox.path}.upkeep", mode=0o600, thread_local=False)
        building = schedule.Building(store)
        jobs = (
            schedule.Folding(store),
            building,
            schedule.Uploading(store),
            schedule.Following(store),
            schedule.Choosing(store, building),
            schedule.Sending(store),
        )
        self._runners = [JobRunner(job, self._note) for job in jobs]
        self._leading = self._stopping = False
        self._warmed = ""
        self._changed = Event()
        self._watcher = Thread(target=self._watch, name="watch", daemon=True)

    def __enter__(self) -> Self:
        self._try_to_lead()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        for runner in self._runners:
            runner.stop()
        self._changed.set()
        self._watcher.join(_SECONDS_A_LOOK)
        for runner in self._runners if self._leading else ():
            runner.join()
        with suppress(GraphrecError):  # so that a copy of the one file is whole
            self._graph.store.inbox.empty_log()
        self._lock.release()

    def _try_to_lead(self) -> None:
        inbox = self._graph.store.inbox
        try:
            known = inbox.read_fact("url")  # it makes the folder that the lock needs
            if not self._lock.is_locked:
                self._lock.acquire(timeout=0)
            if known != self._url:
                inbox.write_fact("url", self._url)
            drop_arriving(inbox)
            retry_faulty(inbox)
        except Timeout:
            return
        except (GraphrecError, OSError) as error:
            fault = describe_fault(error)
            if not (self.failure and self.failure.cause == fault.cause):
                self._record("start", fault)
            return
        for runner in self._runners:
            runner.start()
        self._leading = True

    def _watch(self) -> None:
        while not self._stopping:
            self._changed.clear()
            if not self._leading:
                self._try_to_lead()
            with suppress(GraphrecError):  # the next request or job tells of it
                self._warm()
            self._changed.wait(_SECONDS_A_LOOK)

    def _warm(self) -> None:
        """Open a new revision and read its names, or else a member's request would have to."""
        store = self._graph.store
        if read_members(store.inbox) and (token := store.state().token) != self._warmed:
            self._warmed = token
            for level in LEVELS:
                self._graph.search(level, "", 1)

    def _note(self, job: Job, fault: Fault | None) -> None:
        if fault:
            self._record(job.name, fault)
            return
        self._changed.set()
        for runner in self._runners:
            runner.wake.set()

    def _record(self, job: str, fault: Fault) -> None:
        self.failure = LastFailure(
            datetime.now(UTC).isoformat(timespec="seconds"), job, fault.cause
        )
        notice(f"The job `{job}` failed. {fault.detail}")
