"""What a graph keeps of forgotten users, their accounts and ended friendships.

A tombstone's `key` is a hash, so the graph can recognise a name without holding it. Those with one
`owner` are lifted together.
"""

from collections.abc import Iterable
from itertools import starmap
from typing import NoReturn

import polars as pl

from graphrec.data.names import hash_names
from graphrec.data.tables import Listening, table
from graphrec.errors import InputError
from graphrec.ingest.merging.frames import anti_join, stack


def hash_id(user: str) -> str:
    """A user's very id, as a backup has it."""
    return hash_names("id", user)


def hash_user(user: str) -> str:
    """A user's name, which an old file may write in another case."""
    return hash_names("user", user.casefold())


def hash_account(service: str, account: str) -> str:
    """An account that was pulled, or a listener of the dumps."""
    return hash_names("account", service, account.casefold())


def hash_friendship(one: str, other: str) -> str:
    """The same in either order."""
    return hash_names("friendship", *sorted([one, other]))


def add(graph: Listening, owner: str, *further: str) -> Listening:
    """The graph with a tombstone for each of these keys."""
    rows = table("tombstones", [{"key": key, "owner": owner} for key in (owner, *further)])
    return graph.replace(tombstones=stack([graph.tombstones, rows]).unique())


def add_user(graph: Listening, user: str) -> Listening:
    """The graph with tombstones for a user and their accounts. It may still hold the user."""
    accounts = graph.pulls.filter(user=user).select("service", "account").rows()
    return add(graph, hash_id(user), hash_user(user), *starmap(hash_account, accounts))


def lift(graph: Listening, keys: Iterable[str]) -> Listening:
    """The graph without these tombstones, and the others of their owners."""
    found = graph.tombstones.filter(pl.col("key").is_in(list(keys)))
    return graph.replace(tombstones=anti_join(graph.tombstones, found, ["owner"]))


def lift_user(graph: Listening, user: str) -> Listening:
    """The graph without a user's tombstones. Another case counts only if this one has none."""
    is_exact = hash_id(user) in graph.tombstones["key"]
    return lift(graph, [hash_id(user) if is_exact else hash_user(user)])


def is_forgotten(graph: Listening, user: str) -> bool:
    """Whether this name is a forgotten user's, and nobody's who is still there."""
    return hash_user(user) in graph.tombstones["key"] and user not in graph.users["id"]


def refuse(user: str) -> NoReturn:
    """Stop a load or a pull of a forgotten user."""
    raise InputError(
        f"{user!r} is a user who was forgotten, or an account of theirs. To load their data again, "
        "first run `graphrec unforget` with the name that they had in this graph."
    )
