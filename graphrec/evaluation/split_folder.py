"""The folder that `split` writes: its layout, and replacing an earlier one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import polars as pl
from pydantic import TypeAdapter, ValidationError

from graphrec.data.protocols import FOLDS
from graphrec.data.vocabulary import Level
from graphrec.errors import InputError
from graphrec.evaluation.report.document import format_time
from graphrec.ingest.readers import backup

MANIFEST = "graphrec-split.json"
FileFormat = Literal["csv", "parquet"]
_DRAFT = ".graphrec-"


@dataclass(frozen=True)
class FoldFiles:
    """One fold's paths within the split's folder, and its sizes."""

    fold: int  # from 1
    train: str  # a folder with all that training knows
    train_plays: str  # its plays alone, as one table
    test: str
    training_pairs: int
    test_users: int
    held_out: int


@dataclass(frozen=True)
class SplitReport:
    """What `split` wrote. The folder's manifest holds the same, but for `out`."""

    protocol: Literal["folds", "halves", "time"]
    level: Level
    seed: int
    after: int | None  # the moment of a split by time, in Unix seconds
    folds: list[FoldFiles]
    out: str = ""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self)

    def describe(self) -> str:
        """The options that make this split."""
        how = f"seed {self.seed}" if self.after is None else f"after {format_time(self.after)}"
        return f"protocol {self.protocol}, {how}, level {self.level}"

    def to_frame(self) -> pl.DataFrame:
        """A row a fold."""
        return pl.DataFrame(self.folds)


def name_files(number: int, file_format: str) -> tuple[str, str, str]:
    """The `train`, `train_plays` and `test` of a fold."""
    folder = f"fold-{number}"
    return f"{folder}/train", f"{folder}/train.{file_format}", f"{folder}/test.{file_format}"


def read_manifest(folder: object) -> SplitReport | None:
    """The split in a folder. None for any other path, and for what is no path."""
    if not (isinstance(folder, str | os.PathLike) and os.path.isfile(Path(folder, MANIFEST))):  # noqa: PTH113
        return None
    try:
        report = TypeAdapter(SplitReport).validate_json(Path(folder, MANIFEST).read_bytes())
    except (OSError, ValidationError):
        report = None
    if not (report and report.folds):
        raise InputError(f"{Path(folder, MANIFEST)} is damaged. Write the split again.")
    return report


def write_manifest(report: SplitReport, folder: Path) -> None:
    """Mark a folder as holding this split."""
    described = {key: value for key, value in report.to_dict().items() if key != "out"}
    (folder / MANIFEST).touch(mode=0o600)
    (folder / MANIFEST).write_text(json.dumps(described, indent=1), encoding="utf-8")


def check_folder(folder: Path, force: bool) -> None:
    """Raise `InputError` unless the folder is new, empty or an earlier split and nothing else."""
    with _failures_named(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(f"{folder} cannot be written: name a new or empty folder.")
        files, folders = _list_own_paths(folder)
        # Even with force, a link in place of a folder must not lead us to files elsewhere.
        for path in folders:
            if path.is_symlink() or path.is_file():
                raise InputError(f"{path} is in the way. Move it, or choose another folder.")
        if force:
            return
        ours = {*files, *folders} if (folder / MANIFEST).is_file() else set()
        for path in (path for parent in (folder, *folders) for path in sorted(parent.glob("*"))):
            if path not in ours and not path.name.startswith(_DRAFT):
                raise InputError(
                    f"{folder} holds {path.relative_to(folder)}, which is no part of a split that "
                    "graphrec wrote. Choose a new or empty folder, or add --force."
                )


@contextmanager
def replace_split(folder: Path, force: bool) -> Iterator[Path]:
    """A draft whose files replace those of a split's names if all goes well. Other files stay."""
    with _failures_named(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
            yield Path(draft)
            check_folder(folder, force)  # a file may have appeared meanwhile
            files, folders = _list_own_paths(folder)
            # All the old files go first, so that a crash cannot leave a mixture of two splits.
            for path in files - {folder / MANIFEST}:
                path.unlink(missing_ok=True)
            for path in reversed(folders):
                with suppress(OSError):  # it is missing, or holds other files
                    path.rmdir()
            for path in [Path(draft, MANIFEST), *sorted(Path(draft).glob("*/**/*"))]:
                target = folder / path.relative_to(draft)
                target.parent.mkdir(mode=0o700, exist_ok=True)
                if path.is_file():
                    path.replace(target)


def _list_own_paths(folder: Path) -> tuple[set[Path], list[Path]]:
    """Every file that a split can have, and every folder, the outer ones first."""
    files, folders = {folder / MANIFEST}, set()
    for number, file_format in product(range(1, FOLDS + 1), ("csv", "parquet")):
        train, *tables = (folder / name for name in name_files(number, file_format))
        files |= {*tables, *(train / name for name in backup.FILES)}
        folders |= {train, train.parent}
    return files, sorted(folders)


@contextmanager
def _failures_named(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The split cannot be written to {folder}: {error}") from None
