"""Spreading blocks over an existing Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from graphrec.blocks import run_one, running_on


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run blocks on the Dask scheduler at `address`; with None, on this machine."""
    if address is None:
        yield
        return
    from distributed import Client

    with (
        Client(address, timeout=5, set_as_default=False) as client,
        running_on(partial(_on_workers, client)),
    ):
        yield


def _on_workers(
    client: Any, function: Callable[[Any, Any], Any], shared: Any, blocks: Sequence[Any]
) -> Generator[Any, None, None]:
    [sent] = client.scatter([shared], broadcast=True, hash=False)
    waiting = deque(client.submit(run_one, function, sent, block, pure=False) for block in blocks)
    while waiting:
        yield waiting.popleft().result()
