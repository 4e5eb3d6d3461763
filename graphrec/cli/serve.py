"""The command that starts the page and the API."""

import os
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from graphrec.cli import options
from graphrec.data.addresses import DEFAULT_PORT
from graphrec.errors import SettingError

Port = Annotated[int, Option(min=0, max=65535, help="The port. 0 takes any that is free.")]


def serve(
    port: Port = DEFAULT_PORT,
    host: Annotated[
        str, Option(help="The address. Any but loopback needs --url, or a token in GRAPHREC_TOKEN.")
    ] = "127.0.0.1",
    url: Annotated[
        str | None, Option(help="The address that members use, such as https://music.example.org.")
    ] = None,
    read_only: Annotated[
        bool, Option("--read-only", help="Admit no members, and do nothing in the background.")
    ] = False,
    db: options.Db = None,
) -> None:
    """Serve the page and the API, take members' scrobbles, and keep the graph up to date."""
    require_web()
    from graphrec.web.access import Access
    from graphrec.web.server import run_server

    run_server(db, port, Access(host, os.environ.get("GRAPHREC_TOKEN") or None, url, read_only))


def require_web() -> None:
    """Refuse to go on unless the `web` extra is installed."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise SettingError(
            "Serving needs the `web` extra. In graphrec's checkout, run: pip install '.[web]'"
        )
