"""The route that tells how the server is doing."""

import asyncio
import time
from dataclasses import dataclass

from fastapi import FastAPI, Response
from pydantic_core import to_json

import graphrec
from graphrec.community.upkeep import LastFailure, Upkeep
from graphrec.errors import NoGraphError, StoreError
from graphrec.runtime.progress import notice
from graphrec.store.builds import share_behind, stored_model
from graphrec.store.inbox.database import Inbox
from graphrec.store.inbox.events import count_backlog
from graphrec.store.inbox.faulty import count_faulty
from graphrec.store.inbox.members import read_departures
from graphrec.store.inbox.uploads import list_waiting
from graphrec.web.site import Site
from graphrec.web.workers import Workers

SECONDS_FOR_THE_GRAPH = 4


@dataclass(frozen=True)
class Waiting:
    """What the graph does not hold yet, and the seconds that the oldest event has waited."""

    listens: int = 0
    edits: int = 0
    seconds: float = 0
    departures: int = 0
    uploads: int = 0
    faulty: int = 0  # events that could not be folded


@dataclass(frozen=True)
class ModelHealth:
    """One stored build."""

    model: str
    level: str
    age: int | None  # in seconds; unknown for a build of 0.1.0
    behind: float  # the share of its data that is newer than it is


@dataclass(frozen=True)
class Health:
    """`status` is "ok", or else "unavailable" with a `detail`."""

    status: str
    version: str
    revision: str  # empty while there is no graph
    backlog: Waiting | None
    models: list[ModelHealth]
    failure: LastFailure | None
    detail: str | None


def add_plain_health(app: FastAPI, site: Site) -> None:
    """Add the route of a read-only server."""

    @app.get("/api/health", response_model=dict[str, str])
    async def health() -> Response:
        """Whether the graph can be read. Its revision is new after each load or build."""
        status = {"status": "ok", "version": graphrec.__version__}
        return await site.answer(lambda: status | {"revision": site.graph.revision()})


def add_health(app: FastAPI, site: Site, upkeep: Upkeep | None) -> None:
    """Add the route of a live server. It waits neither behind lists nor for a store that hangs."""
    counters = Workers(threads=1)
    reading: asyncio.Future[tuple[str, list[ModelHealth]] | None] | None = None

    def read_graph() -> tuple[str, list[ModelHealth]] | None:
        try:
            state, revision = site.graph.store.state(), site.graph.revision()
        except NoGraphError:
            return "", []
        except StoreError as error:
            notice(str(error))
            return None
        return revision, [
            ModelHealth(
                built.name,
                built.level,
                max(int(time.time()) - built.time, 0) if built.time else None,
                share_behind(built, state, stored_model(built)),
            )
            for _, built in sorted(state.models.items())
        ]

    @app.get("/api/health", response_model=Health, responses={503: {"model": Health}})
    async def health() -> Response:
        """Whether the graph and the inbox can be read, what waits, and what failed last."""
        nonlocal reading
        if not reading or reading.done():
            reading = asyncio.ensure_future(asyncio.to_thread(read_graph))
        done, _ = await asyncio.wait([reading], timeout=SECONDS_FOR_THE_GRAPH)
        found = done.pop().result() if done else None
        backlog = await counters.run(lambda: _count_waiting(site.inbox))
        part = "graph" if not found else "inbox" if not backlog else None
        answer = Health(
            "unavailable" if part else "ok",
            graphrec.__version__,
            found[0] if found else "",
            backlog,
            found[1] if found else [],
            upkeep.failure if upkeep else None,
            part and f"The {part} cannot be read. The server's log says why.",
        )
        return Response(to_json(answer), 503 if part else 200, media_type="application/json")


def _count_waiting(inbox: Inbox) -> Waiting | None:
    if not inbox.exists():
        return Waiting()
    try:
        others = len(read_departures(inbox)), len(list_waiting(inbox)), count_faulty(inbox)
        return Waiting(*count_backlog(inbox), *others)
    except StoreError as error:
        notice(str(error))
        return None
