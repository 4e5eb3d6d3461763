"""Whether the graph is whole."""

from graphrec.results import CheckReport
from graphrec.store.base import DamagedGraphError, Store


def check(store: Store) -> CheckReport:
    """Report the graph's problems. A store that cannot be reached, or has no graph, raises."""
    try:
        problems = store.find_problems()
    except DamagedGraphError as error:
        problems = error.problems
    if problems:
        problems[-1] += f" {store.how_to_restore}"
    return CheckReport(not problems, problems)
