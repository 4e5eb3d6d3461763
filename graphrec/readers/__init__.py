"""Files in, tables out."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

import polars as pl

from graphrec.errors import InputError, SettingError
from graphrec.progress import notice, task
from graphrec.readers import files, formats, headers
from graphrec.readers.backup import read_backup
from graphrec.readers.batch import BadRow, Batch, Part
from graphrec.readers.checks import checked
from graphrec.readers.files import File
from graphrec.readers.reading import COMPANION, DateOrder, Load, UnusableFileError

__all__ = ["BadRow", "Batch", "Part", "read"]

_WORTH_A_BAR = 16_000_000  # bytes


def read(
    paths: Sequence[str | Path],
    *,
    user: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    strict: bool = False,
) -> Batch:
    """Read files, folders and archives, each in whichever format its content shows.

    `user` owns the rows of files that name no user. `columns` maps our column names to a table's
    own. `encoding` is that of files that are not UTF-8. `strict` stops at the first bad row.
    """
    _check_options(user, encoding, date_order)
    load = Load(
        [], user and user.strip(), headers.column_choices(columns or {}), date_order, strict
    )
    batch, passed_over = Batch(), []
    with tempfile.TemporaryDirectory(prefix="graphrec-") as scratch:
        found = _find(paths, Path(scratch))
        load.files = [file for inside in found.values() for file in inside]
        for file in load.files:
            file.encoding = encoding
        for path, inside in found.items():
            passed_over += _read_path(path, inside, load, batch)
    if not (batch.parts or batch.backups):
        raise InputError(f"{', '.join(map(str, paths)) or 'No path given'}: nothing to load.")
    _report(load, passed_over)
    return batch


def _check_options(user: str | None, encoding: str | None, date_order: str | None) -> None:
    if user is not None and not user.strip():
        raise SettingError("--user must not be empty.")
    if date_order not in (None, "dmy", "mdy"):
        raise SettingError(f"--date-order must be dmy or mdy, not '{date_order}'.")
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise SettingError(f"--encoding {encoding} is not known. Try one like cp1252.") from None


def _find(paths: Sequence[str | Path], scratch: Path) -> dict[Path, list[File]]:
    """A file that is reached twice is read once, or its plays would be doubled."""
    found: dict[Path, list[File]] = {}
    seen: set[Path] = set()
    # Outer folders first, so that they take in any of their files that are also named.
    given = list(map(Path, paths))
    for path in sorted(given, key=lambda path: len(path.absolute().parts)):
        with _failures_named(str(path)):
            if path.resolve() not in seen:
                found[path] = files.find(path, scratch, seen)
    return {path: found[path] for path in given if path in found}


def _read_path(path: Path, inside: list[File], load: Load, batch: Batch) -> list[str]:
    """Add the files of one path to `batch`, and return the names of those that are not data."""
    results, passed_over, causes = [], [], []
    for file in inside:
        try:
            with _failures_named(file.name):
                results.append(_read_file(file, load))
        except UnusableFileError as error:
            if file.direct:
                raise
            passed_over.append(PurePath(file.name).name)
            causes.append(str(error))
    own = Batch()
    for result in filter(None, results):
        own.add(result)
    if not (own.parts or own.backups or (results and not any(results))):
        raise InputError(_nothing_usable(path, own, causes))
    batch.add(own)
    return passed_over


def _read_file(file: File, load: Load) -> Batch | None:
    if file.path.is_dir():
        backup = read_backup(file.path)
        return Batch(backups=[backup], read=sum(rows.height for rows in backup.tables().values()))
    reading = formats.recognise(file, load)
    if reading is COMPANION:
        return None
    size = file.path.stat().st_size
    if size < _WORTH_A_BAR:
        return checked(file, reading, load)
    with task(f"Reading {PurePath(file.name).name}", size) as file.advance:
        return checked(file, reading, load)


def _nothing_usable(path: Path, batch: Batch, causes: list[str]) -> str:
    if batch.read:
        reasons = ", ".join(f"{why}: {count:,}" for why, count in batch.skipped.most_common())
        first = [f" The first is {bad.file}, line {bad.line}." for bad in batch.bad_rows[:1]]
        return f"{path}: no row is usable ({reasons}).{''.join(first)}"
    return " ".join([f"{path} holds no rows of listening data.", *causes[:1]])


@contextmanager
def _failures_named(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0][:200]}") from None


def _report(load: Load, passed_over: list[str]) -> None:
    for ours, theirs in load.columns.items():
        if ours not in load.columns_found:
            raise InputError(f"--column {ours}={theirs}: no table has a column '{theirs}'.")
    if passed_over:
        notice(f"Passed over, as not listening data: {_some(passed_over)}.")
    if load.columns_ignored:
        notice(f"Columns not used: {_some(list(load.columns_ignored))}. --column can map them.")
    if load.renamed:
        notice(f"The listens of {_some(sorted(load.renamed))} are loaded as those of {load.user}.")
    if load.user and not load.user_was_needed:
        notice("--user was not needed: these files name their own users.")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(name[:60] for name in names[:5]) + more
