"""Where the graph lives. Only this package touches a driver."""

import os
from pathlib import Path

from platformdirs import user_data_path

from graphrec.errors import StoreError
from graphrec.store.base import Store


def open_store(db: str | os.PathLike[str] | None = None) -> Store:
    """The store at a path, a Neo4j URI, `GRAPHREC_DB` or else the user's data directory."""
    if db == "":
        raise StoreError("--db is empty. Give a path, or a bolt:// or neo4j:// URI.")
    db = db or os.environ.get("GRAPHREC_DB")
    if isinstance(db, str) and "://" in db:
        from graphrec.store.neo4j.store import Neo4jStore

        return Neo4jStore(db)
    from graphrec.store.ladybug.store import LadybugStore

    if not db:
        db = user_data_path("graphrec", appauthor=False) / LadybugStore.FILE_NAME
    return LadybugStore(Path(db))
