"""Reading all of an embedded file for faults. Ladybug may crash or hang on one: use a Worker."""

from collections.abc import Iterator
from pathlib import Path

from graphrec.errors import GraphrecError
from graphrec.store import invariants, schema
from graphrec.store.base import DamagedGraphError
from graphrec.store.ladybug.blank_pages import find_blank_pages
from graphrec.store.ladybug.database import connect, open_database, read_marker
from graphrec.store.ladybug.seal import read_seal
from graphrec.store.ladybug.session import EngineError, LadybugSession
from graphrec.store.queries import read_query
from graphrec.store.state import State

# An index has 256 parts, and one that holds no key is read only when a key is not found.
_ABSENT_KEYS = [f"\x01{number}" for number in range(3000)]
_KEYS_AT_ONCE = 50_000


def find_problems(path: Path) -> list[str]:
    """What is wrong with the file. One that is newer, or someone else's, is an error."""
    with path.open("rb") as file:
        sealed = read_seal(file) is not None
    try:
        with (
            open_database(path, path.stat().st_size, read_only=True) as database,
            connect(database) as connection,
        ):
            session = LadybugSession(connection, State())
            _, session.state = read_marker(session, path)
            # Stop at the first stage that finds a fault, since a later one could hang on it.
            return (
                ([] if sealed else list(find_blank_pages(session, path)))
                or [*_check_marker(session), *_check_indexes(session), *_check_edges(session)]
                or invariants.find_problems(session)
                or list(invariants.find_stale_totals(session))
            )
    except DamagedGraphError as error:
        return error.problems
    except Exception as error:  # damaged bytes raise all kinds
        if isinstance(error, GraphrecError | ImportError) and not isinstance(error, EngineError):
            raise
        return [f"It cannot be read ({str(error.__cause__ or error)[:200].rstrip('.')})."]


def _check_marker(session: LadybugSession) -> Iterator[str]:
    if session.rows(read_query("ladybug/builds")) != [["graphrec", session.state.builds]]:
        yield "The marker node contradicts itself."


def _check_indexes(session: LadybugSession) -> Iterator[str]:
    for nodes in schema.NODES:
        keys = [key for (key,) in session.rows(read_query("ladybug/keys", **nodes.blanks))]
        look_up = read_query("ladybug/look_up", **nodes.blanks)
        wanted = list(dict.fromkeys(keys + _ABSENT_KEYS))
        found = sum(
            session.value(look_up, keys=wanted[at : at + _KEYS_AT_ONCE]) or 0
            for at in range(0, len(wanted), _KEYS_AT_ONCE)
        )
        if found != len(keys):
            yield f"The {nodes.name} nodes and their index differ."


def _check_edges(session: LadybugSession) -> Iterator[str]:
    version = session.state.format
    for edges in (*schema.EDGES, *schema.SIMILAR.values()):
        if not session.state.holds(edges):
            continue
        names = (name for name in edges.properties if schema.has_column(version, edges, name))
        values = ["offset(id(r))", *(f"r.{name}" for name in names)]
        sums = ", ".join(f"sum(pair * to_int64(hash({v}) % to_uint64(1000003)))" for v in values)
        blanks = edges.blanks | {"sums": sums}
        forward, backward = (
            session.rows(read_query("ladybug/edge_digest", first=first, last=last, **blanks))
            for first, last in ("ab", "ba")
        )
        if forward != backward:
            yield f"The two stored copies of the {edges.name} edges differ."
