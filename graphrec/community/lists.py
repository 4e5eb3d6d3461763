"""A member's own list, or a blend with friends, in words that need no command line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from graphrec.errors import GraphrecError, NotFoundError, StoreError
from graphrec.graph import Graph
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store.view import CypherView

# A sentence that names a command, or asks for what only the operator can do.
_ADVICE = re.compile(r"(?<=\.) (?:[^.`]*(?:`graphrec|--level)|Load |Play counts )[^.]*\.")


def check_blend(graph: Graph, user: str, friends: Sequence[str]) -> None:
    """Raises `NotFoundError`, the same for all, unless each is a friend who shares."""
    if friends:
        sharing = graph.live.read(lambda s: CypherView(s, graph.cache, "artist").friends_of([user]))
        for name in sorted(set(friends) - {user, *sharing[user]}):
            raise NotFoundError(f"{name[:200]!r} is not a friend who shares with you.")


@contextmanager
def without_advice() -> Iterator[None]:
    """Take the operator's advice out of notices and errors."""
    try:
        with collect_notices() as notices:
            yield
    except StoreError:
        raise
    except GraphrecError as error:
        raise type(error)(_ADVICE.sub("", str(error))) from None
    for text in notices:
        notice(_ADVICE.sub("", text))
