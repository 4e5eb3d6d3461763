"""A child process for work on which Ladybug may crash or hang, so that the caller does neither."""

import os
import pickle
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from graphrec.errors import GraphrecError, SettingError, StoreError

if sys.platform != "win32":
    import resource

_POLL_SECONDS = 0.2
# A blocked process uses no processor time, so it is ended after this multiple of it in real time.
_CLOCK_FACTOR = 6


class WorkerLost(Exception):
    """The process crashed, or was ended for going past its limits. The message says which."""


class Worker:
    """Runs one call at a time, and ends with this object or with our process."""

    def __init__(self) -> None:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        except OSError as error:
            raise StoreError(f"A second process cannot be started: {error.strerror}.") from error
        self._answers: SimpleQueue[Any] = SimpleQueue()
        Thread(target=_receive, args=(self._process.stdout, self._answers.put), daemon=True).start()
        self._finalize = weakref.finalize(self, _end, self._process)

    @property
    def alive(self) -> bool:
        """Whether it can take a call."""
        return self._process.poll() is None

    def close(self) -> None:
        """End the process, whatever it is doing."""
        self._finalize()

    def call(
        self, function: str, *arguments: Any, limits: tuple[float, float] | None = None
    ) -> Any:
        """Run `module:function`, within `limits`: seconds of processor time and bytes of memory."""
        try:
            request = pickle.dumps((function, arguments))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise SettingError(f"A parameter is no plain value: {error}.") from None
        try:
            with suppress(BrokenPipeError):
                _send(self._process.stdin, request)
            answer = self._answers.get() if limits is None else self._watch(*limits)
            if answer is None:
                raise WorkerLost("crashed")
        except BaseException:
            self.close()  # or its answer would go to the next call
            raise
        value, error_raised = answer
        if error_raised:
            raise error_raised
        return value

    def _watch(self, seconds: float, memory: float) -> Any:
        import psutil  # a list starts sooner without it

        process = psutil.Process(self._process.pid)
        deadline = time.monotonic() + _CLOCK_FACTOR * seconds
        while True:
            with suppress(Empty):
                return self._answers.get(timeout=_POLL_SECONDS)
            with suppress(psutil.NoSuchProcess):
                if sum(process.cpu_times()[:2]) > seconds or time.monotonic() > deadline:
                    raise WorkerLost("did not finish")
                if process.memory_info().rss > memory:
                    raise WorkerLost("took ever more memory")


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        process.stdin.close()  # type: ignore[union-attr]


def _send(pipe: Any, message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes], deliver: Callable[[Any], object]) -> None:
    """Deliver each message, and None when the other side has gone."""
    try:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                deliver(pickle.load(pipe))
    finally:
        deliver(None)


def _answer(function: str, arguments: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((resolve_name(function)(*arguments), None))
    except (GraphrecError, MemoryError) as error:
        return pickle.dumps((None, error))
    except Exception as error:
        return pickle.dumps((None, StoreError(f"The embedded store failed: {error}")))


def _queue_or_exit(requests: SimpleQueue[Any], request: Any) -> None:
    if request is None:  # the caller has gone
        os._exit(0)  # even in the middle of a query
    requests.put(request)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the graph
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints gets among the answers
    requests: SimpleQueue[Any] = SimpleQueue()
    deliver = partial(_queue_or_exit, requests)
    Thread(target=_receive, args=(sys.stdin.buffer, deliver), daemon=True).start()
    while True:
        _send(answers, _answer(*requests.get()))


if __name__ == "__main__":
    _serve()
