"""The API, the page and the guard as one ASGI application."""

from pathlib import Path

from fastapi import FastAPI, Response
from starlette.routing import Route
from starlette.types import ASGIApp

import graphrec
from graphrec.community.public import PublicGraph
from graphrec.community.upkeep import Upkeep
from graphrec.web.access import Access
from graphrec.web.answers import NOTES_HEADER
from graphrec.web.api import add_api
from graphrec.web.failures import Failure, add_failures
from graphrec.web.guard import Guard
from graphrec.web.health import add_health, add_plain_health
from graphrec.web.members import add_members
from graphrec.web.scrobbling import add_scrobbling
from graphrec.web.site import Site

STATIC = Path(__file__).parent / "static"

# Not from `mimetypes`: on Windows the registry may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGES = {"index.html": "/", "docs.html": "/docs", "me.html": "/me"}


def create_app(graph: PublicGraph, access: Access, upkeep: Upkeep | None = None) -> ASGIApp:
    """The application that answers from `graph`, to those whom `access` admits."""
    app = FastAPI(
        title="graphrec",
        version=graphrec.__version__,
        description=(
            "The routes under /api/me take a member's session cookie, and those under /1/ a "
            "scrobbling token. The others are the operator's: send GRAPHREC_TOKEN as a Bearer "
            f"token. Remarks on an answer come as a JSON list in the {NOTES_HEADER} header."
        ),
        responses={"4XX": {"model": Failure, "description": "A refusal that names its cause"}},
        docs_url=None,  # FastAPI's own pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
    )
    site = Site(graph, access.url, graph.has_had_members(), access.demo)
    add_api(app, site)
    if access.read_only:
        add_plain_health(app, site)
    else:
        add_health(app, site, upkeep)
        add_members(app, site)
        add_scrobbling(app, site)
    add_failures(app)
    for file in STATIC.rglob("*"):
        if file.suffix in _TYPES:
            response = Response(file.read_bytes(), media_type=_TYPES[file.suffix])
            path = _PAGES.get(file.name, f"/static/{file.relative_to(STATIC).as_posix()}")
            app.routes.append(Route(path, response, methods=["GET"]))
    return Guard(app, access, site)
