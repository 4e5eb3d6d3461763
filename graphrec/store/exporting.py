"""Backing the graph up, without harm to what the folder holds."""

from pathlib import Path

from graphrec.data.tables import Listening
from graphrec.errors import DataError, InputError
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import Batch
from graphrec.ingest.readers.backup import FILES, MANIFEST, read_backup, read_graph_id, write_backup
from graphrec.store.base import Store
from graphrec.store.contents import Contents


def export(store: Store, folder: Path, force: bool) -> None:
    """Write a backup. Without `force`, the folder must be new, empty or this graph's backup."""
    listening, graph_id = store.read(lambda at: (Contents(at).listening, at.state.graph_id))
    if listening.users.is_empty():  # it would replace an earlier backup with nothing
        raise DataError("The graph holds no users, so there is nothing to export.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A backup needs a new or empty folder.")
    if not force and (obstacle := _find_obstacle(folder, listening, graph_id)):
        raise InputError(
            f"{folder} holds {obstacle}. Choose a new or empty folder, or add --force to write "
            "the backup there all the same."
        )
    write_backup(listening, folder, graph_id)


def _find_obstacle(folder: Path, listening: Listening, graph_id: str) -> str | None:
    names = {path.name for path in folder.glob("*")}
    if others := names - FILES if MANIFEST in names else names:
        return f"{min(others)}, which is no part of a graphrec backup"
    if not names or (theirs := read_graph_id(folder)) == graph_id:
        return None
    if theirs is not None:
        return "the backup of another graph"
    # Format 1 does not say whose it is. It may go if the graph has all that it has.
    try:
        merged = merge(listening, Batch(backups=[read_backup(folder)])).listening
    except InputError:
        return "a backup that cannot be matched with this graph"
    return None if merged.equals(listening) else "a backup with data that this graph lacks"
