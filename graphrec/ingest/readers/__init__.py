"""Files in, tables out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers import files, formats, headers, limits, owners
from graphrec.ingest.readers.backup import read_backup
from graphrec.ingest.readers.batch import BadRow, Batch, Part
from graphrec.ingest.readers.checks import checked
from graphrec.ingest.readers.files import File, Found
from graphrec.ingest.readers.reading import COMPANION, DateOrder, Load, UnusableFileError
from graphrec.ingest.readers.spool import Spool
from graphrec.ingest.readers.text import ENCODING_ADVICE
from graphrec.runtime.progress import notice, task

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
    own. `encoding` is that of tables that are not Unicode. `strict` stops at the first bad row.
    """
    _check_options(user, encoding, date_order)
    load = Load(
        [], user and user.strip(), headers.column_choices(columns or {}), date_order, strict
    )
    batch, passed_over = Batch(), []
    with closing(Spool()) as spool:
        found = _find(paths, spool)
        load.files = [one for inside in found.values() for one in inside if isinstance(one, File)]
        for path, inside in found.items():
            passed_over += _read_path(path, inside, encoding, load, batch)
    if not (batch.parts or batch.backups):
        raise InputError(f"{', '.join(map(str, paths)) or 'No path given'}: nothing to load.")
    if load.user:
        owners.refuse_unlike_histories(batch.parts, load)
    _report(load, passed_over)
    return batch


def _check_options(user: str | None, encoding: str | None, date_order: str | None) -> None:
    if user is not None and not user.strip():
        raise SettingError("--user must not be empty.")
    if user is not None and len(user.strip()) > limits.TEXT_CHARACTERS:
        raise SettingError(f"--user is past the limit of {limits.TEXT_CHARACTERS} characters.")
    if date_order not in (None, "dmy", "mdy"):
        raise SettingError(f"--date-order must be dmy or mdy, not '{date_order}'.")
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise SettingError(f"--encoding {encoding} is not known. Try one like cp1252.") from None


def _find(paths: Sequence[str | Path], spool: Spool) -> dict[Path, list[Found]]:
    """A file that is reached twice is read once, or its plays would be doubled."""
    found: dict[Path, list[Found]] = {}
    seen: set[Path] = set()
    # Outer folders first, so that they take in any of their files that are also named.
    given = list(map(Path, paths))
    for path in sorted(given, key=lambda path: len(path.absolute().parts)):
        with _failures_named(str(path)):
            if path.resolve() not in seen:
                found[path] = files.find(path, spool, seen)
    return {path: found[path] for path in given if path in found}


def _read_path(
    path: Path, inside: list[Found], encoding: str | None, load: Load, batch: Batch
) -> list[str]:
    """Add the files of one path to `batch`, and return the names of those that are not data."""
    results: list[Batch | None] = []
    passed_over, causes = [], []
    for file in inside:
        if not isinstance(file, File):
            backup = read_backup(file)
            rows = sum(table.height for table in backup.tables().values())
            results.append(Batch(backups=[backup], read=rows))
            continue
        try:
            with _failures_named(file.name):
                results.append(_read_file(replace(file, encoding=encoding), load))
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
    reading = formats.recognise(file, load)
    if reading is COMPANION:
        return None
    if file.size < _WORTH_A_BAR:
        return checked(file, reading, load)
    with task(f"Reading {PurePath(file.name).name}", file.size) as advance:
        file.watchers.append(advance)
        try:
            return checked(file, reading, load)
        finally:
            file.watchers.clear()  # another file may read this one again, for its names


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
            advice = "" if theirs.isascii() else f" {ENCODING_ADVICE}"
            raise InputError(f"--column {ours}={theirs}: no table has a column '{theirs}'.{advice}")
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
