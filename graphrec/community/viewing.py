"""The graph as one member may see it."""

from copy import copy
from typing import TypeVar

from graphrec.graph import Graph

AnyGraph = TypeVar("AnyGraph", bound=Graph)


def as_seen_by(graph: AnyGraph, member: str) -> AnyGraph:
    """A face on the same store and cache, whose answers hold only what is shared with `member`."""
    seen = copy(graph)
    seen.viewer = member
    return seen
