"""Backups: a folder with one Parquet file a table, which loads back to an equal graph."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

import polars as pl

from graphrec.errors import InputError, StoreError
from graphrec.listening import SCHEMAS, Listening, table

FORMAT = 1
MANIFEST = "graphrec-backup.json"
FILES = {MANIFEST, *(f"{name}.parquet" for name in SCHEMAS)}


def is_backup(folder: Path) -> bool:
    """True also of a backup that has lost its manifest, which must not be read as plain tables."""
    return (folder / MANIFEST).is_file() or all(
        (folder / f"{name}.parquet").is_file() for name in ("artist_plays", "song_plays", "aliases")
    )


def write_backup(listening: Listening, folder: Path) -> None:
    """Write into a folder that is new, empty or an earlier backup, which a failure leaves whole."""
    try:
        folder = folder.resolve()
        _refuse_other_files(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}.unfinished-", dir=folder.parent))
        try:
            _write_tables(listening, aside / "new")
            _swap(aside / "new", folder, aside / "earlier")
        finally:
            if folder.exists() or not (aside / "earlier").exists():
                shutil.rmtree(aside, ignore_errors=True)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StoreError(f"Cannot write the backup to {folder}: {error}") from error


def read_backup(folder: Path) -> Listening:
    try:
        checksums = _manifest(folder)["sha256"]
        tables = {}
        for name in SCHEMAS:
            path = folder / f"{name}.parquet"
            if _checksum(path) != checksums[path.name]:
                raise ValueError(f"{path.name} is not as it was written")
            tables[name] = table(name, pl.read_parquet(path, glob=False))
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        raise InputError(f"The backup in {folder} is incomplete: it lacks {missing}.") from error
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The backup in {folder} is damaged: {error}") from error
    return Listening(**tables)


def _manifest(folder: Path) -> dict:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise InputError(
            f"The backup in {folder} has format {manifest['format']}, and this graphrec knows "
            f"only format {FORMAT}. Upgrade graphrec."
        )
    return manifest


def _refuse_other_files(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. A backup needs a new or empty folder.")
    names = {path.name for path in folder.iterdir()}
    if others := names - FILES if MANIFEST in names else names:
        raise InputError(
            f"{folder} holds {min(others)}, which is no part of a graphrec backup. "
            "Choose a new or empty folder."
        )
    if names:
        with suppress(ValueError, LookupError, TypeError):  # a damaged backup may be replaced
            _manifest(folder)


def _write_tables(listening: Listening, folder: Path) -> None:
    folder.mkdir(mode=0o700)
    checksums = {}
    for name, rows in listening.tables().items():
        path = folder / f"{name}.parquet"
        path.touch(mode=0o600)
        rows.lazy().cast({pl.Categorical: pl.String}).sink_parquet(path)
        checksums[path.name] = _checksum(path)
    (folder / MANIFEST).touch(mode=0o600)
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "sha256": checksums}, indent=2))
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _swap(new: Path, folder: Path, earlier: Path) -> None:
    if folder.exists() and not any(folder.iterdir()):
        # The folder itself stays: it may be the working directory.
        for path in sorted(new.iterdir(), key=lambda path: path.name == MANIFEST):
            shutil.move(path, folder / path.name)
        return
    try:
        if folder.exists():
            folder.rename(earlier)
        new.rename(folder)
    finally:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
