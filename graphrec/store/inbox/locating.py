"""Where a graph's inbox is."""

import os
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from platformdirs import user_data_path

from graphrec.store.inbox.database import Inbox


def find_beside(file: Path) -> Inbox:
    """That of an embedded graph."""
    return Inbox(file.with_name(f"{file.name}.inbox"))


def find_for_server(uri: str) -> Inbox:
    """That of a Neo4j database: at GRAPHREC_INBOX, or else in the user's data directory."""
    if path := os.environ.get("GRAPHREC_INBOX"):
        return Inbox(Path(path).expanduser().absolute())
    server = urlsplit(uri)
    host = re.sub(r"^(127\.0\.0\.1|::1)$", "localhost", server.hostname or "")
    name = f"{host}-{server.port or 7687}-{os.environ.get('NEO4J_DATABASE') or 'neo4j'}".lower()
    return Inbox(user_data_path("graphrec", appauthor=False) / f"{quote(name, safe='')}.inbox")
