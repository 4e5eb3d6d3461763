"""Listening on a port."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from graphrec.errors import SettingError
from graphrec.web.connections import BoundedProtocol

LONGEST_HEAD = 128 << 10  # well past the longest URL, so that the guard can say why it refuses one
_ACCEPTED_AT_ONCE = 16
_BACKLOG = 2048


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    with listener:
        # Accepted sockets inherit it. Without it a body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # asyncio accepts a whole backlog before it counts any of it, and would run out of files.
        # So it is told of a short one, and the system keeps a long one.
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)


def server_of(app: ASGIApp) -> uvicorn.Server:
    """A server to run on sockets from `listening`."""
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
