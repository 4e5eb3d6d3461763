"""The API, the page and the guard as one ASGI application."""

from pathlib import Path

from fastapi import FastAPI, Response
from starlette.routing import Route
from starlette.types import ASGIApp

import graphrec
from graphrec.web.api import NOTES_HEADER, add_api
from graphrec.web.failures import Failure, add_failures
from graphrec.web.guard import Access, Guard
from graphrec.web.public import PublicGraph

STATIC = Path(__file__).parent / "static"

# Not from `mimetypes`: on Windows the registry may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGES = {"index.html": "/", "docs.html": "/docs"}


def create_app(graph: PublicGraph, access: Access) -> ASGIApp:
    """The application that answers from `graph`, to those whom `access` admits."""
    app = FastAPI(
        title="graphrec",
        version=graphrec.__version__,
        description=(
            "A read-only API. Where the server has a token, send it as a Bearer token. Remarks "
            f"on an answer come as a JSON list in the {NOTES_HEADER} header."
        ),
        responses={"4XX": {"model": Failure, "description": "A refusal that names its cause"}},
        docs_url=None,  # FastAPI's own pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
    )
    add_api(app, graph)
    add_failures(app)
    for file in STATIC.iterdir():
        if file.suffix in _TYPES:
            response = Response(file.read_bytes(), media_type=_TYPES[file.suffix])
            path = _PAGES.get(file.name, f"/static/{file.name}")
            app.routes.append(Route(path, response, methods=["GET"]))
    return Guard(app, access)
