"""The command that starts the page and the API."""

import os
from contextlib import suppress
from importlib.util import find_spec
from threading import Thread
from typing import TYPE_CHECKING, Annotated

from typer import Option

import graphrec
from graphrec.cli import options
from graphrec.cli.output import say
from graphrec.errors import SettingError

if TYPE_CHECKING:
    from graphrec.web.guard import Access

DEFAULT_PORT = 8000
Port = Annotated[int, Option(min=0, max=65535, help="The port. 0 takes any that is free.")]


def serve(
    port: Port = DEFAULT_PORT,
    host: Annotated[
        str, Option(help="The address. Any but loopback needs a token in GRAPHREC_TOKEN.")
    ] = "127.0.0.1",
    db: options.Db = None,
) -> None:
    """Serve a page with sliders for friends and discovery, and a read-only JSON API."""
    require_web()
    from graphrec.recommend.builds import is_emptied
    from graphrec.web.guard import Access

    access = Access(host, os.environ.get("GRAPHREC_TOKEN") or None)
    with graphrec.open(db) as graph:
        state = graph.store.state()
        if not state.models or any(map(is_emptied, state.models.values())):
            say("The graph lacks a built model. Building first.")
            graph.build()
    run_server(db, access, port)


def require_web() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise SettingError(
            "Serving needs the `web` extra. In graphrec's checkout, run: pip install '.[web]'"
        )


def run_server(db: str | None, access: "Access", port: int, browse: str | None = None) -> None:
    """Until Ctrl-C. With `browse`, a browser opens the page at that fragment."""
    import webbrowser

    from graphrec.web.app import create_app
    from graphrec.web.public import PublicGraph
    from graphrec.web.server import listening, server_of, url_of

    with PublicGraph(db) as graph, listening(access.host, port) as listener:
        server, url = server_of(create_app(graph, access)), url_of(listener)
        say(f"Serving {url} (API reference: {url}docs). Stop with Ctrl-C.")
        if browse is not None:
            # A text browser would block until it is closed.
            Thread(target=webbrowser.open, args=(f"{url}#{browse}",), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])
