"""Add what the readers found to the tables of a graph, under the rules of identity.

These names are imported on first use, since a build needs `frames` and none of the readers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphrec.ingest.merging.load import Merged, merge
    from graphrec.ingest.merging.reach import users_touched

__all__ = ["Merged", "merge", "users_touched"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "reach" if name == "users_touched" else "load"
    return getattr(import_module(f"{__name__}.{module}"), name)
