"""A job of upkeep, and the thread and child process that run its tasks one at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, ClassVar, NamedTuple

from graphrec.community.child import Fault, describe_fault, run_task
from graphrec.store.base import Store
from graphrec.store.ladybug.worker import Worker, WorkerLost

_SECONDS_TO_STOP = 10


class Task(NamedTuple):
    """A call of `module:function` with the store and these arguments."""

    function: str
    arguments: tuple[Any, ...] = ()
    key: Hashable = None  # tasks that have one key wait out one another's failures


class Job(ABC):
    """Decides in the server's process what is due. Times are in seconds."""

    name: ClassVar[str]
    poll: ClassVar[float] = 1
    linger: ClassVar[float] = 0  # how long an idle child stays
    pauses: ClassVar[tuple[float, float]] = 2, 3600  # after the first failure, and at most
    set_up: ClassVar[tuple[str, ...]] = ()  # functions that each new child calls first

    def __init__(self, store: Store) -> None:
        self.store, self.inbox = store, store.inbox

    @abstractmethod
    def list_due(self) -> Iterable[Task]:
        """What to do now, the most urgent first."""

    def choose_limits(self) -> tuple[float, float] | None:
        """The processor time and the bytes of memory that its child may take."""
        return None

    def note_success(self, task: Task, seconds: float) -> None:  # noqa: B027
        """Called after a task that ran to its end."""

    def note_failure(self, task: Task, fault: Fault) -> None:  # noqa: B027
        """Called after any other."""


class Pauses:
    """Doubles the wait after each failure of one key."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self._waits: dict[Hashable, tuple[float, float]] = {}

    def is_over(self, key: Hashable, now: float) -> bool:
        """Whether it may be tried."""
        return now >= self._waits.get(key, (0, -math.inf))[1]

    def lengthen(self, key: Hashable, now: float) -> None:
        """After a failure."""
        pause = min(2 * self._waits[key][0], self._longest) if key in self._waits else self._first
        self._waits[key] = pause, now + pause

    def end(self, key: Hashable) -> None:
        """After a success."""
        self._waits.pop(key, None)


class JobRunner:
    """Runs one job until `stop`. `report` is told how each task ended: None means well."""

    def __init__(self, job: Job, report: Callable[[Job, Fault | None], None]) -> None:
        self.wake = Event()
        self._job, self._report, self._pauses = job, report, Pauses(*job.pauses)
        self._worker: Worker | None = None
        self._stopping, self._lock, self._idle_since = False, Lock(), 0.0
        self._thread = Thread(target=self._run, name=job.name, daemon=True)

    def start(self) -> None:
        """Begin, in the background."""
        self._thread.start()

    def stop(self) -> None:
        """End the child in the middle of its task. Every write is made to survive that."""
        with self._lock:
            self._stopping = True
            self._end_child()
        self.wake.set()

    def join(self) -> None:
        """After `stop`, wait for the thread, though not for a database that hangs."""
        self._thread.join(_SECONDS_TO_STOP)

    def _run(self) -> None:
        looks = Pauses(1, 60)  # short, or a long outage of the store would stop a job long after
        while not self._stopping:
            self.wake.clear()
            try:
                if looks.is_over(None, monotonic()):
                    did_task = self._do_next()
                    looks.end(None)
                    if did_task:
                        continue
            except Exception as error:
                self._fail(looks, None, describe_fault(error))
            if monotonic() - self._idle_since >= self._job.linger:
                self._end_child()
            self.wake.wait(self._job.poll)

    def _do_next(self) -> bool:
        due = (task for task in self._job.list_due() if self._pauses.is_over(task.key, monotonic()))
        if not (task := next(due, None)):
            return False
        outcome, self._idle_since = self._call(task), monotonic()
        if not isinstance(outcome, Fault):
            self._pauses.end(task.key)
            self._job.note_success(task, outcome)
            self._report(self._job, None)
        elif not self._stopping:
            self._fail(self._pauses, task.key, outcome)
            self._job.note_failure(task, outcome)
        return True

    def _call(self, task: Task) -> float | Fault:
        try:
            with self._lock:
                if self._stopping:
                    raise WorkerLost("was stopped")
                is_new = not (self._worker and self._worker.alive)
                worker = self._worker = self._worker if self._worker and not is_new else Worker()
            for function in self._job.set_up if is_new else ():
                worker.call(function)
            call = self._job.store.name, task.function, *task.arguments
            entry = f"{run_task.__module__}:{run_task.__name__}"
            return worker.call(entry, *call, limits=self._job.choose_limits())
        except WorkerLost as lost:
            return Fault(f"Its process {lost}.", f"Its process {lost}.")

    def _fail(self, pauses: Pauses, key: Hashable, fault: Fault) -> None:
        pauses.lengthen(key, monotonic())
        if not self._stopping:
            self._report(self._job, fault)

    def _end_child(self) -> None:
        if worker := self._worker:
            worker.close()
