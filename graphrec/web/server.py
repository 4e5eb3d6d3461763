"""Starting the server: the first build, the socket and Uvicorn."""

import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

import graphrec
from graphrec.community.public import PublicGraph
from graphrec.errors import SettingError
from graphrec.models.fingerprint import fingerprint
from graphrec.runtime.progress import notice
from graphrec.store.builds import is_emptied, stored_model
from graphrec.web.access import Access
from graphrec.web.app import create_app
from graphrec.web.connections import BoundedProtocol

LONGEST_HEAD = 128 << 10  # well past the longest URL, so that the guard can say why it refuses one
_ACCEPTED_AT_ONCE = 16
_BACKLOG = 2048


def run_server(
    db: str | None,
    port: int,
    host: str = Access.host,
    token: str | None = None,
    browse: str | None = None,
) -> None:
    """Serve a graph until Ctrl-C, building first if it lacks a model or one's code changed.

    With `browse`, a browser opens the page at that fragment.
    """
    access = Access(host, token)
    with graphrec.open(db) as graph:
        state = graph.store.state()
        if not state.models or any(map(is_emptied, state.models.values())):
            notice("The graph lacks a built model. Building first.")
            graph.build()
        for built in graph.store.state().models.values():
            if (model := stored_model(built)) and fingerprint(model) != built.fingerprint:
                notice(f"The code of model {model.name} has changed. Building it first.")
                graph.build(model, level=built.level)
    with PublicGraph(db) as public, open_socket(host, port) as listener:
        server, url = create_server(create_app(public, access)), format_url(listener)
        notice(f"Serving {url} (API reference: {url}docs). Stop with Ctrl-C.")
        if browse is not None:
            # A text browser would block until it is closed.
            Thread(target=webbrowser.open, args=(f"{url}#{browse}",), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])


@contextmanager
def open_socket(host: str, port: int) -> Iterator[socket.socket]:
    """Yield a socket that listens at this address. Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    with listener:
        # Accepted sockets inherit it. Without it a body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def format_url(listener: socket.socket) -> str:
    """The page's URL on a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # asyncio accepts a whole backlog before it counts any of it, and would run out of files.
        # So it is told of a short one, and the system keeps a long one.
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)


def create_server(app: ASGIApp) -> uvicorn.Server:
    """A Uvicorn server for the app, which logs no requests."""
    config = uvicorn.Config(
        app,
        http=BoundedProtocol,
        loop="asyncio",
        backlog=_ACCEPTED_AT_ONCE,
        h11_max_incomplete_event_size=LONGEST_HEAD,
        ws="none",
        lifespan="off",
        access_log=False,  # URLs hold listeners' ids and newcomers' positions
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return _Server(config)
