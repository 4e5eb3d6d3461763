"""Work on some users' plays at a time: no rule looks from one user's plays to another's."""

from collections.abc import Callable

import polars as pl

from graphrec.data.tables import Listening
from graphrec.ingest.merging import frames
from graphrec.ingest.merging.frames import is_in, stack

PLAYS = ("artist_plays", "song_plays", "listens")


def filter_plays(graph: Listening, chosen: pl.Expr) -> Listening:
    """The graph with just the chosen rows of its plays and listens."""
    tables = {name: getattr(graph, name) for name in PLAYS}
    return graph.replace(**{n: rows.filter(chosen) for n, rows in tables.items() if rows.height})


def rejoin(*slices: Listening) -> Listening:
    """The first slice, with the plays and listens of all."""
    tables = {name: stack([getattr(one, name) for one in slices]) for name in PLAYS}
    return slices[0].replace(**tables)


def change_in_slices(
    graph: Listening, users: pl.Series, change: Callable[[Listening, pl.Expr], Listening]
) -> Listening:
    """Apply `change` to the plays of `users`, in slices that keep its joins small.

    It gets each slice, and the test that picks that slice's rows out of any other table.
    """
    theirs = is_in("user", users)
    rows = sum(getattr(graph, name).select(theirs.sum()).item() for name in PLAYS)
    count = rows // frames.ROWS_AT_ONCE + 1
    if count == 1:
        done = [change(filter_plays(graph, theirs), pl.lit(True))]
    else:
        tests = (pl.col("user").to_physical() % count == number for number in range(count))
        done = [change(filter_plays(filter_plays(graph, test), theirs), test) for test in tests]
    return rejoin(*done, filter_plays(graph, ~theirs))
