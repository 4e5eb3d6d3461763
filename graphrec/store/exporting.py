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
from graphrec.store.state import State


def export(listening: Listening, state: State, folder: Path, force: bool) -> None:
    """Write a backup. Without `force`, the folder must be new, empty or this graph's backup."""
    if listening.users.is_empty() and listening.tracks.is_empty():
        # It would replace an earlier backup with nothing.
        raise DataError("The graph holds no users, so there is nothing to export.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. A backup needs a new or empty folder.")
    if not force and (obstacle := _find_obstacle(folder, listening, state)):
        raise InputError(
            f"{folder} holds {obstacle}. Choose a new or empty folder, or add --force to write "
            "the backup there all the same."
        )
    write_backup(listening, folder, Origin(state.graph_id, state.revision, state.token))


def _find_obstacle(folder: Path, listening: Listening, state: State) -> str | None:
    names = {path.name for path in folder.glob("*")}
    if others := names - FILES if MANIFEST in names else names:
        return f"{min(others)}, which is no part of a graphrec backup"
    if not names:
        return None
    if theirs := read_origin(folder):
        if theirs.graph != state.graph_id:
            return "the backup of another graph"
        if (age := state.revision - theirs.revision) < 0:
            return "a backup of a later state of this graph"
        if age < len(state.history) and not theirs.token.startswith(state.history[-1 - age]):
            return "a backup of a copy of this graph, with changes that this one never had"
        return None
    # Format 1 does not say whose it is. It may go if the graph has all that it has.
    try:
        # Adding any backup brings old names up to date, so compare with adding the graph itself.
        merged, same = (
            merge(listening, Batch(backups=[backup])).listening
            for backup in (read_backup(folder), listening)
        )
    except InputError:
        return "a backup that was edited or damaged, or cannot be matched with this graph"
    return None if merged.equals(same) else "a backup with data that this graph lacks"
