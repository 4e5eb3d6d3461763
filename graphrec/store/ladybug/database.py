"""Opening a file in Ladybug, within the address space that this process may use."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from graphrec.errors import StoreError, TooLargeError
from graphrec.runtime.address_space import measure_address_space_left
from graphrec.store.base import DamagedGraphError, Session
from graphrec.store.ladybug.session import EngineError
from graphrec.store.queries import read_query
from graphrec.store.schema import MARKER
from graphrec.store.state import State

_LEAST, _LEAST_POOL = 1 << 27, 1 << 30


def open_database(path: Path, size: int, *, read_only: bool) -> Any:
    """Open or create a `ladybug.Database`. `size` is about how many bytes it will have."""
    # Both are address space, not memory: pages are used as needed. The default is 8 TB a file.
    pool = max(_LEAST_POOL, (8 if read_only else 2) * size)
    extent = max(_LEAST, size + _LEAST // 8) if read_only else 8 * pool
    if (room := measure_address_space_left()) < 4 * (pool + extent):
        pool = min(pool, max(_LEAST, int(room / (16 if read_only else 2))))
        extent = min(extent, max(_LEAST, 2 * size, int(room / 16)))
    try:
        import ladybug

        return ladybug.Database(
            path,
            read_only=read_only,
            buffer_pool_size=pool,
            max_db_size=1 << (extent - 1).bit_length(),
            backend="pybind",
        )
    except (ImportError, RuntimeError) as error:
        cause = str(error).rstrip(".")
        if "Mmap for size" in cause or "failed to map" in cause:
            raise TooLargeError(
                "The embedded store cannot reserve address space for the graph. Raise `ulimit -v`."
            ) from error
        if isinstance(error, ImportError) or "_lbug" in cause:
            raise StoreError(
                f"The embedded store cannot start ({error}). It needs OpenSSL 3: install that "
                "(`brew install openssl@3`, `winget install OpenSSL`), or use Neo4j with --db."
            ) from error
        raise EngineError(f"{path} cannot be opened as a graph: {cause}.") from error


def connect(database: Any, threads: int = 0) -> Any:
    """A new `ladybug.Connection`. With no `threads`, its queries may use every core."""
    return _make_connection_type()(database, num_threads=threads)


@cache
def _make_connection_type() -> type:
    """Ladybug's connection, less the count of running queries that its `close` waits on.

    Ctrl-C can leave that count too high, and the wait endless. We close only idle connections.
    """
    from ladybug import Connection

    counted = "execute", "query_as_arrow", "_prepare"
    methods = {name: getattr(Connection, name).__wrapped__ for name in counted}
    return type("Connection", (Connection,), methods)


def read_marker(session: Session, path: Path) -> tuple[int, State]:
    """The format and the state, if graphrec made this database."""
    tables = {name for (name,) in session.rows(read_query("ladybug/tables"))}
    if MARKER.name not in tables:
        raise StoreError(f"{path} is someone else's database: graphrec did not make it.")
    if not (marker := session.rows(read_query("read/marker"))):
        raise DamagedGraphError(path, "Its marker node is missing.")
    version, text = marker[0][:2]
    absent = frozenset({"LOVES", "SKIPPED"} - tables)
    return version, replace(State.from_marker(version, text), absent=absent)
