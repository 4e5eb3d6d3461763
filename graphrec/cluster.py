"""Spreading blocks over an existing Dask cluster."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrec.errors import GraphrecError
from graphrec.runtime.blocks import run_on, run_one

if TYPE_CHECKING:
    from distributed import Client, Future

PATIENCE_SECONDS = 5  # for the scheduler to answer, and for a worker to come or come back
_BLOCKS_PER_THREAD = 3  # submitted ahead, so that no worker idles and few results pile up
_ATTEMPTS = 3


class ClusterError(GraphrecError):
    """The cluster cannot be reached, or cannot do the work."""


@dataclass(frozen=True)
class _Job:
    """Opaque to Dask, which would take a list, tuple or dict apart."""

    function: Callable[[Any, Any], Any]
    shared: Any


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run blocks on the Dask scheduler at `address`; with None, on this machine."""
    if address is None:
        yield
        return
    if not isinstance(address, str):
        raise ClusterError(
            f"A scheduler's address looks like tcp://HOST:8786, not {address!r:.60}."
        )
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError(
            "A scheduler needs the dask extra. In the checkout, run: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address!r}. An address looks like tcp://HOST:8786."
        ) from error
    with client:
        _wait_for_threads(client)
        _check_code(client)
        with run_on(partial(_run_on_workers, client)):
            yield


def _wait_for_threads(client: "Client") -> int:
    """The number of worker threads, once there are any."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while client.status == "running":
        if count := sum(client.nthreads().values()):
            return count
        if time.monotonic() > deadline:
            raise ClusterError(
                f"The scheduler has no workers. Start one: dask worker {client.scheduler.address}"
            )
        time.sleep(0.1)
    raise ClusterError("The connection to the Dask scheduler was lost.")


def _check_code(client: "Client") -> None:
    """Results are identical only if the code is, which a version number does not promise."""
    ours = _hash_source()
    answers = client.run(_hash_source, on_error="return")
    try:
        client.run_on_scheduler(_hash_source)
    except ImportError as error:
        answers[client.scheduler.address] = error
    for address, theirs in answers.items():
        # A worker that has just died answers with an OSError, and will get no work.
        if theirs != ours and not isinstance(theirs, OSError):
            raise ClusterError(f"Install this same graphrec on the machine at {address}.")


def _hash_source() -> str:
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def _run_on_workers(
    client: "Client", function: Callable[[Any, Any], Any], shared: Any, blocks: Sequence[Any]
) -> Generator[Any, None, None]:
    """Dask reruns a dead worker's blocks, but not once the last copy of the job has gone too."""
    done = 0
    for _ in range(_ATTEMPTS):
        try:
            with closing(_submit_blocks(client, _Job(function, shared), blocks[done:])) as results:
                for result in results:
                    done += 1
                    yield result
            return
        except _JobLost as lost:
            cause = lost.__cause__
    raise ClusterError(
        f"The cluster lost the job {_ATTEMPTS} times. Its scheduler may have stopped, or its "
        "workers may lack memory: see their logs."
    ) from cause


class _JobLost(Exception):
    """A failure of the cluster, rather than of a block."""


def _submit_blocks(
    client: "Client", job: _Job, blocks: Sequence[Any]
) -> Generator[Any, None, None]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    waiting: deque[Future] = deque()
    try:
        ahead = _BLOCKS_PER_THREAD * _wait_for_threads(client)
        try:
            # Dask's memory manager may drop an idle worker's copy, which it then fetches again.
            [sent] = client.scatter([job], broadcast=True, hash=False, direct=False)
        except OSError as error:
            raise _JobLost from error
        for block in blocks:
            waiting.append(client.submit(partial(_run_block, block), sent, pure=False))
            if len(waiting) > ahead:
                yield _wait_for_result(client, waiting.popleft())
        while waiting:
            yield _wait_for_result(client, waiting.popleft())
    except (CancelledError, CommClosedError, KilledWorker) as error:
        raise _JobLost from error
    finally:
        for future in waiting:
            future.release()


def _run_block(block: Any, job: _Job) -> Any:
    return run_one(job.function, job.shared, block)


def _wait_for_result(client: "Client", future: "Future") -> Any:
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.status == "error":
                raise
            _wait_for_threads(client)
