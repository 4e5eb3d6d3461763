"""The folder that `split` writes: its layout, and replacing an earlier one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import polars as pl
from pydantic import TypeAdapter, ValidationError

from graphrec.data.protocols import FOLDS
from graphrec.data.vocabulary import Level
from graphrec.errors import InputError
from graphrec.evaluation.report.document import ReportTable, format_time
from graphrec.evaluation.report.page import Summarised
from graphrec.runtime.overwriting import DRAFT_PREFIX, explain_write_errors, hash_file

MANIFEST = "graphrec-split.json"
_FOLD = f"fold-[1-{FOLDS}]"
FileFormat = Literal["csv", "parquet"]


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


@dataclass(frozen=True, repr=False)
class SplitReport(Summarised):
    """What `split` wrote. The folder's manifest has checksums in place of `out`."""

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

    def _summarise(self) -> tuple[str, list[ReportTable]]:
        frame = self.to_frame().cast(pl.String)
        table = ReportTable("", frame.columns, frame.rows(), labels=4)
        return f"A split in {self.out} ({self.describe()}).", [table]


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
    """Mark a folder as holding this split, with a checksum of each file."""
    files = filter(Path.is_file, _list_fold_paths(folder))
    checksums = {path.relative_to(folder).as_posix(): hash_file(path) for path in files}
    (folder / MANIFEST).touch(mode=0o600)
    (folder / MANIFEST).write_text(_format_manifest(report, checksums), encoding="utf-8")


def check_folder(folder: Path, force: bool) -> None:
    """Raise `InputError` unless the folder is new, empty or an unedited split and nothing else."""
    with explain_write_errors(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(f"{folder} cannot be written: name a new or empty folder.")
        # Even with force, a link in place of a folder must not lead us to files elsewhere.
        folders = [*folder.glob(_FOLD), *folder.glob(f"{_FOLD}/train")]
        for path in folders:
            if path.is_symlink() or path.is_file():
                raise InputError(f"{path} is in the way. Move it, or choose another folder.")
        if force:
            return
        checksums = _read_checksums(folder)
        for path in sorted(path for parent in (folder, *folders) for path in parent.glob("*")):
            if path in folders or path.name.startswith(DRAFT_PREFIX):
                continue
            if path not in checksums or checksums[path] != hash_file(path):
                raise InputError(
                    f"{folder} holds {path.relative_to(folder)}, which is no part of a split that "
                    "graphrec wrote, or was edited since. Choose a new or empty folder, or add "
                    "--force."
                )


@contextmanager
def replace_split(folder: Path, force: bool) -> Iterator[Path]:
    """Yield a draft folder, whose files replace an earlier split's on success. Others stay."""
    with explain_write_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as draft:
            yield Path(draft)
            check_folder(folder, force)  # a file may have appeared meanwhile
            earlier = _read_checksums(folder)
            # All the old files go first, so that a crash cannot leave a mixture of two splits.
            for path in reversed(_list_fold_paths(folder)):
                if path in earlier:
                    path.unlink()
                elif path.match(_FOLD) or path.match(f"{_FOLD}/train"):
                    with suppress(OSError):  # it holds other files
                        path.rmdir()
            for path in [Path(draft, MANIFEST), *_list_fold_paths(Path(draft))]:
                target = folder / path.relative_to(draft)
                if path.is_dir():
                    target.mkdir(mode=0o700, exist_ok=True)
                else:
                    path.replace(target)


def _list_fold_paths(folder: Path) -> list[Path]:
    """The folds' folders and all that is in them, the outer ones first."""
    return sorted([*folder.glob(_FOLD), *folder.glob(f"{_FOLD}/**/*")])


def _format_manifest(report: SplitReport, checksums: dict[str, str]) -> str:
    described = {key: value for key, value in report.to_dict().items() if key != "out"}
    return json.dumps(described | {"sha256": checksums}, indent=1)


def _read_checksums(folder: Path) -> dict[Path, str]:
    """The checksums of an earlier split's files, and of its manifest if that is unedited."""
    with suppress(InputError, LookupError, TypeError, ValueError):
        if report := read_manifest(folder):
            text = (folder / MANIFEST).read_text("utf-8")
            checksums = dict(json.loads(text)["sha256"])
            if text == _format_manifest(report, checksums):
                checksums[MANIFEST] = hash_file(folder / MANIFEST)
            return {folder / name: checksum for name, checksum in checksums.items()}
    return {}
