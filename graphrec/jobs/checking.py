"""Whether the graph is whole."""

from graphrec.errors import NoGraphError, StoreError
from graphrec.results import CheckReport
from graphrec.store.base import Store
from graphrec.store.contents import Contents


def check(store: Store) -> CheckReport:
    try:
        store.read(Contents)
    except NoGraphError:
        raise
    except StoreError as error:
        return CheckReport(False, [str(error)])
    return CheckReport(True, [])
