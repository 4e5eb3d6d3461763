"""Whether the graph is whole."""

from graphrec.results import CheckReport
from graphrec.store.base import DamagedGraphError, Store


def check(store: Store) -> CheckReport:
    """Report the graph's problems. A store that cannot be reached, or has no graph, raises."""
    try:
        store.verify()
    except DamagedGraphError as error:
        return CheckReport(False, [*error.problems[:-1], f"{error.problems[-1]} {error.advice}"])
    return CheckReport(True, [])
