"""Starting the server: the first build, upkeep, the socket and Uvicorn."""

import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

import graphrec
from graphrec.community.public import PublicGraph
from graphrec.community.upkeep import Upkeep
from graphrec.data.addresses import format_invitation
from graphrec.data.vocabulary import LEVELS
from graphrec.errors import GraphrecError, SettingError
from graphrec.graph import Graph
from graphrec.models.fingerprint import fingerprint
from graphrec.runtime.progress import notice
from graphrec.runtime.threads import one_thread
from graphrec.store.builds import is_emptied, stored_model
from graphrec.store.inbox.members import read_members
from graphrec.web.access import Access
from graphrec.web.app import create_app
from graphrec.web.connections import BoundedProtocol

LONGEST_HEAD = 128 << 10  # well past the longest URL, so that the guard can say why it refuses one
_ACCEPTED_AT_ONCE = 16
_BACKLOG = 2048


def run_server(
    db: str | None, port: int, access: Access | None = None, code: str | None = None
) -> None:
    """Serve a graph until Ctrl-C, building first if it lacks a model or one's code changed.

    With an invitation's `code`, its link is printed and opened in a browser.
    """
    access = access or Access()
    with graphrec.open(db) as graph:
        if not (access.read_only or graph.store.inbox.is_writable()):
            notice(f"{graph.store.inbox.path.parent} cannot be written, so this is --read-only.")
            access = replace(access, read_only=True)
        (_build_first if access.read_only else _prepare)(graph)
    with PublicGraph(db) as public, open_socket(access.host, port) as listener:
        url = format_url(listener)
        upkeep = None if access.read_only else Upkeep(public, access.url or url)
        server = create_server(create_app(public, access, upkeep))
        # Requests share the cores, and each would otherwise set BLAS's limit and lift it again.
        with suppress(KeyboardInterrupt), upkeep or nullcontext(), one_thread():
            public_url = f", for members at {access.url}" if access.url and upkeep else ""
            notice(f"Serving {url} (API reference: {url}docs){public_url}. Stop with Ctrl-C.")
            if code is not None:
                link = format_invitation(url, code)
                print(f"To be a member, open {link}", flush=True)
                # A text browser would block until it is closed.
                Thread(target=webbrowser.open, args=(link,), daemon=True).start()
            server.run([listener])


def _prepare(graph: Graph) -> None:
    """A live server needs no graph. Where members wait, no failed build keeps it from starting."""
    store = graph.store
    if not store.exists():
        notice(f"There is no graph at {store.name} yet. Start with `graphrec invite NAME`.")
        return
    try:
        if any(map(store.state().sizes.get, LEVELS)):
            _build_first(graph)
    except GraphrecError as error:
        if not (store.inbox.exists() and read_members(store.inbox)):
            raise
        notice(f"{error} The server will try again.")


def _build_first(graph: Graph) -> None:
    state = graph.store.state()
    if not state.models or any(map(is_emptied, state.models.values())):
        notice("The graph lacks a built model. Building first.")
        graph.build()
    for built in graph.store.state().models.values():
        if (model := stored_model(built)) and fingerprint(model) != built.fingerprint:
            notice(f"The code of model {model.name} has changed. Building it first.")
            graph.build(model, level=built.level)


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
