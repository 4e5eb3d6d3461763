"""Where the graph lives. Only this package touches a driver."""

import os
from pathlib import Path

from graphrec.errors import StoreError
from graphrec.store.base import Store


def open_store(db: str | os.PathLike[str] | None = None) -> Store:
    """A path, a Neo4j URI, or else `GRAPHREC_DB`, or else the user's data directory."""
    if db == "":
        raise StoreError("--db is empty. Give a path, or a bolt:// or neo4j:// URI.")
    db = db or os.environ.get("GRAPHREC_DB")
    if isinstance(db, str) and "://" in db:
        from graphrec.store.neo4j.store import ServerStore

        return ServerStore(db)
    from graphrec.store.ladybug.store import EmbeddedStore

    if not db:
        from platformdirs import user_data_path

        db = user_data_path("graphrec", appauthor=False) / EmbeddedStore.FILE_NAME
    return EmbeddedStore(Path(db))
