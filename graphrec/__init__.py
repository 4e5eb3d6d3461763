"""An explainable music recommender that lives in a graph database."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from graphrec.errors import GraphrecError

if TYPE_CHECKING:
    from graphrec.graph import Graph

__all__ = ["GraphrecError", "open"]
__version__ = "0.1.0"


def open(db: str | os.PathLike[str] | None = None, *, read_only: bool = False) -> Graph:
    """The graph at a path or a Neo4j URI: by default `GRAPHREC_DB`, or your data directory.

    A read-only graph serves models as they were last built, and never builds one.
    """
    from graphrec.graph import Graph

    return Graph(db, read_only=read_only)
