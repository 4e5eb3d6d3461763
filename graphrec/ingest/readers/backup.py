"""Backups: a folder with one Parquet file a table, which loads back to an equal graph."""

import json
import os
import shutil
import tempfile
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow.parquet as pq

from graphrec.data.duplicates import nest_duplicates, split_duplicates
from graphrec.data.format_1 import upgrade_table
from graphrec.data.tables import MARKS, PROVENANCE, SCHEMAS, Listening
from graphrec.errors import InputError, StoreError
from graphrec.ingest.readers import limits
from graphrec.ingest.readers.spool import SpooledPath
from graphrec.runtime.overwriting import hash_file

FORMAT = 2
MANIFEST = "graphrec-backup.json"
_TABLES = (*SCHEMAS, "duplicates")
_NEW_IN_FORMAT_2 = {*PROVENANCE, *MARKS, "duplicates"} - {"hides"}
FILES = {MANIFEST, *(f"{name}.parquet" for name in _TABLES)}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_DAMAGE = (OSError, *_MALFORMED, pl.exceptions.PolarsError)


class Origin(NamedTuple):
    """The graph that a backup is of: its lasting id, and its revision and token at the time."""

    graph: str
    revision: int
    token: str = ""


def is_backup(folder: Path | SpooledPath) -> bool:
    """True also of a backup that has lost its manifest, which must not be read as plain tables."""
    return (folder / MANIFEST).is_file() or all(
        (folder / f"{name}.parquet").is_file() for name in ("artist_plays", "song_plays", "aliases")
    )


def write_backup(listening: Listening, folder: Path, origin: Origin) -> None:
    """Write the tables into a folder. A failure leaves an earlier backup whole.

    Files of a backup's names are replaced, whosever they are. All others stay.
    """
    try:
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}.unfinished-", dir=folder.parent))
        try:
            _write_tables(listening, aside / "new", origin)
            _swap(aside / "new", folder, aside / "earlier")
        finally:
            if folder.exists() or not (aside / "earlier").exists():
                shutil.rmtree(aside, ignore_errors=True)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StoreError(f"Cannot write the backup to {folder}: {error}") from error


def read_backup(folder: Path | SpooledPath) -> Listening:
    """The tables of a backup. Raises `InputError` if it is incomplete, damaged or too new."""
    try:
        manifest = json.loads(_read(folder, MANIFEST))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"The backup in {folder} has format {manifest['format']}, and this graphrec reads "
                f"up to {FORMAT}. Upgrade graphrec."
            )
        tables = {}
        for name in _TABLES:
            if manifest["format"] > 1 or name not in _NEW_IN_FORMAT_2:
                data = _read(folder, file := f"{name}.parquet")
                if sha256(data).hexdigest() != manifest["sha256"][file]:
                    raise ValueError(f"{file} is not as it was written")
                tables[name] = _unpack(data, f"{folder}/{file}")
        duplicates = tables.pop("duplicates", pl.DataFrame())
        tables = {name: upgrade_table(name, rows) for name, rows in tables.items()}
        if duplicates.height:
            tables["listens"] = nest_duplicates(tables["listens"], duplicates)
    except _DAMAGE as error:
        raise InputError(f"The backup in {folder} is damaged: {error}") from error
    return Listening(**tables)


def read_origin(folder: Path) -> Origin | None:
    """What a backup is of. One of format 1 does not tell, nor does one that was changed."""
    try:
        manifest = json.loads(_read(folder, MANIFEST))
        origin = Origin(manifest["graph"], int(manifest["revision"]), str(manifest["token"]))
        files = manifest["sha256"].items()
        is_whole = all(name in FILES and hash_file(folder / name) == sha for name, sha in files)
        return origin if is_whole and manifest["format"] <= FORMAT else None
    except _DAMAGE:
        return None


def _read(folder: Path | SpooledPath, name: str) -> bytes:
    if not (folder / name).is_file():
        raise InputError(f"The backup in {folder} is incomplete: it lacks {name}.")
    return (folder / name).read_bytes()


def _unpack(data: bytes, name: str) -> pl.DataFrame:
    """Polars holds a repeated text once, so the text is measured before anything copies it."""
    room = limits.BACKUP_PACKING_RATIO * len(data) + limits.ANY_RATIO_BYTES
    footer = pq.read_metadata(BytesIO(data))
    pages = sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))
    if pages + footer.num_rows * limits.PARQUET_ROW_BYTES <= room:
        rows = pl.read_parquet(data)
        texts = (
            column.cast(pl.Binary) for column in rows if column.dtype in (pl.String, pl.Binary)
        )
        if sum(text.bin.size().cast(pl.Int64).sum() for text in texts) <= room:
            return rows
    raise InputError(
        f"{name} is past the limit on unpacked size: {limits.BACKUP_PACKING_RATIO:,} times its own."
    )


def _write_tables(listening: Listening, folder: Path, origin: Origin) -> None:
    folder.mkdir(mode=0o700)
    checksums = {}
    listens, duplicates = split_duplicates(listening.listens)
    tables = listening.tables() | {"listens": listens, "duplicates": duplicates}
    for name, rows in tables.items():
        path = folder / f"{name}.parquet"
        path.touch(mode=0o600)
        rows.lazy().cast({pl.Categorical: pl.String}).sink_parquet(path)
        checksums[path.name] = hash_file(path)
    (folder / MANIFEST).touch(mode=0o600)
    manifest = {"format": FORMAT, **origin._asdict(), "sha256": checksums}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _swap(new: Path, folder: Path, earlier: Path) -> None:
    names = {path.name for path in folder.iterdir()} if folder.exists() else FILES
    if not names or names - FILES:
        # The folder itself stays: it may be the working directory, or hold other files.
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
