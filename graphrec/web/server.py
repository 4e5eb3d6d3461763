"""Listening on a port."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from graphrec.errors import SettingError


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


def server_of(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",  # unlike httptools, it bounds the size of a request's head
        h11_max_incomplete_event_size=1 << 20,  # so that the guard can say why a URL is refused
        ws="none",
        lifespan="off",
        access_log=False,  # URLs hold listeners' ids and newcomers' positions
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
