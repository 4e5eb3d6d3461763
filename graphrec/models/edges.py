"""The limit on how many edges one build may store."""

from typing import Literal

from graphrec.errors import TooLargeError

# HetRec's users, each joined to all the others, come to 3.6 million.
MOST_EDGES_FOR_ALL = 10_000_000


def neighbours_to_store(neighbours: int | Literal["all"], rows: int) -> int:
    if neighbours != "all":
        return neighbours
    if rows * (rows - 1) > MOST_EDGES_FOR_ALL:
        raise TooLargeError(
            f"neighbours=all could store {rows * (rows - 1):,} edges, and the limit is "
            f"{MOST_EDGES_FOR_ALL:,}. Give a number, such as neighbours=200; "
            "`evaluate` takes `all` at any size."
        )
    return max(rows - 1, 1)
