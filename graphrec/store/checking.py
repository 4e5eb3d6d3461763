"""Whether the graph is whole."""

from graphrec.results import CheckReport
from graphrec.store.base import DamagedGraphError, Store


def check(store: Store) -> CheckReport:
    """A store that cannot be reached, or holds no graph of ours, is an error and no verdict."""
    try:
        problems = store.find_problems()
    except DamagedGraphError as error:
        problems = error.problems
    if problems:
        problems[-1] += f" {store.way_back}"
    return CheckReport(not problems, problems)
