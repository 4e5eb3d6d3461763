"""Backing the graph up, without harm to what the folder holds."""

from pathlib import Path

from graphrec.data.tables import Listening
from graphrec.errors import DataError, InputError
from graphrec.ingest.merging import merge
from graphrec.ingest.readers import Batch
from graphrec.ingest.readers.backup import (
    FILES,
    MANIFEST,
    Origin,
    read_backup,
    read_origin,
    write_backup,
)
from graphrec.store.base import Store
from graphrec.store.contents import Contents


def export(store: Store, folder: Path, force: bool) -> None:
    """Write a backup. Without `force`, the folder must be new, empty or this graph's backup."""
    listening, state = store.read(lambda session: (Contents(session).listening, session.state))
    origin = Origin(state.graph_id, state.revision)
    if listening.users.is_empty() and listening.tracks.is_empty():
        # It would replace an earlier backup with nothing.
        raise DataError("The graph holds no users, so there is nothing to export.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A backup needs a new or empty folder.")
    if not force and (obstacle := _find_obstacle(folder, listening, origin)):
        raise InputError(
            f"{folder} holds {obstacle}. Choose a new or empty folder, or add --force to write "
            "the backup there all the same."
        )
    write_backup(listening, folder, origin)


def _find_obstacle(folder: Path, listening: Listening, origin: Origin) -> str | None:
    names = {path.name for path in folder.glob("*")}
    if others := names - FILES if MANIFEST in names else names:
        return f"{min(others)}, which is no part of a graphrec backup"
    if not names:
        return None
    if theirs := read_origin(folder):
        if theirs.graph != origin.graph:
            return "the backup of another graph"
        return (
            "a backup of a later state of this graph" if theirs.revision > origin.revision else None
        )
    # Format 1 does not say whose it is. It may go if the graph has all that it has.
    try:
        merged = merge(listening, Batch(backups=[read_backup(folder)])).listening
    except InputError:
        return "a backup that was edited or damaged, or cannot be matched with this graph"
    return None if merged.equals(listening) else "a backup with data that this graph lacks"
