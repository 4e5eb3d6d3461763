"""What all routes share: the graph, the address, and threads to answer in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request, Response

from graphrec.community.public import PublicGraph
from graphrec.store.inbox.database import Inbox
from graphrec.web.answers import to_response
from graphrec.web.workers import Workers


@dataclass(frozen=True)
class Site:
    """One running server."""

    graph: PublicGraph  # the operator's view
    url: str | None = None  # the public address, with its final slash
    had_members: bool = False  # by the graph's own account, should its inbox be elsewhere
    demo: bool = False
    readers: Workers = field(default_factory=Workers)
    # SQLite takes one writer at a time, and a write must not wait behind lists.
    writers: Workers = field(default_factory=lambda: Workers(threads=1))

    @property
    def inbox(self) -> Inbox:
        """The graph's inbox."""
        return self.graph.store.inbox

    async def answer(self, work: Callable[[], Any]) -> Response:
        """The result of work that reads the graph, as JSON."""
        return await self.readers.run(lambda: to_response(work))

    async def write(self, work: Callable[[], Any]) -> Response:
        """The result of quick work on the inbox alone, as JSON."""
        return await self.writers.run(lambda: to_response(work))

    def format_url(self, request: Request) -> str:
        """The address at which members reach the server."""
        return self.url or str(request.base_url)
