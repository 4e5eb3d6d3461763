"""Files and frames in, checked tables out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from graphrec.errors import InputError, SettingError
from graphrec.ingest.readers import dumps, files, formats, frames, headers, limits, owners
from graphrec.ingest.readers.backup import read_backup
from graphrec.ingest.readers.batch import BadRow, Batch, Part, UserCase
from graphrec.ingest.readers.checks import check_rows
from graphrec.ingest.readers.files import File, Found
from graphrec.ingest.readers.frames import Source, is_frame
from graphrec.ingest.readers.reading import (
    COMPANION,
    DateOrder,
    Frame,
    Load,
    UnreadHistoryError,
    UnusableFileError,
)
from graphrec.ingest.readers.spool import Spool
from graphrec.ingest.readers.text import ENCODING_ADVICE
from graphrec.ingest.readers.times import check_timezone
from graphrec.runtime.progress import notice, task

__all__ = ["BadRow", "Batch", "Part", "Source", "is_frame", "read", "read_predictions"]

_NAMED_CAUSES = 3
_PROGRESS_BAR_BYTES = 16 * limits.MB


def read(
    sources: Source | Iterable[Source],
    *,
    user: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    user_case: UserCase | None = None,
    strict: bool = False,
    crowd: dumps.CrowdSize | None = None,
) -> Batch:
    """Read files, folders, archives and pandas or Polars frames into checked rows.

    `user` owns the rows that name no user. `columns` maps our column names to a table's own.
    `encoding` is that of tables that are not Unicode. `strict` stops at the first bad row.
    `timezone` is that of times that state none. `user_case` is for users such as ann and Ann.
    `crowd` bounds the listeners that ListenBrainz dumps bring.
    """
    _check_options(user, encoding, date_order, strict)
    if timezone is not None:
        check_timezone(str(timezone))
    if user_case not in (None, "merge", "keep"):
        raise SettingError(f"--user-case must be merge or keep, not {user_case!r}.")
    zone = timezone and str(timezone)  # a ZoneInfo spells its own name
    matcher = headers.Matcher.of(columns)
    load = Load([], user and user.strip(), matcher, date_order, strict, zone, encoding)
    return replace(_read_all(sources, load, crowd), user_case=user_case)


def read_predictions(
    source: Source | Iterable[Source],
    *,
    user: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    strict: bool = False,
) -> Batch:
    """Read a table of any system's predictions into a batch with one part, "predictions".

    Its rows have `user`, an item (`item`, or the artist and song columns of listens), and either
    `rank` or `score`. The options are those of `read`.
    """
    _check_options(user, encoding, None, strict)
    matcher = headers.Matcher.of(columns, predictions=True)
    batch = _read_all(
        source, Load([], user and user.strip(), matcher, None, strict, None, encoding)
    )
    rows = pl.concat((part.rows for part in batch.parts), how="diagonal")
    if "rank" in rows and "score" in rows:
        raise InputError("Some of the predictions have a rank and others a score. Give all one.")
    return replace(batch, parts=[replace(batch.parts[0], rows=rows)])


def _check_options(user: object, encoding: object, date_order: object, strict: object) -> None:
    for name, value in (("user", user), ("encoding", encoding), ("date_order", date_order)):
        if not isinstance(value, str | None):
            raise SettingError(f"{name} must be text, not {type(value).__name__}.")
    if not isinstance(strict, bool):
        raise SettingError(f"strict must be True or False, not {type(strict).__name__}.")
    if isinstance(user, str) and not user.strip():
        raise SettingError("--user must not be empty.")
    if isinstance(user, str) and len(user.strip()) > limits.TEXT_CHARACTERS:
        raise SettingError(f"--user is past the limit of {limits.TEXT_CHARACTERS} characters.")
    if date_order not in (None, "dmy", "mdy"):
        raise SettingError(f"--date-order must be dmy or mdy, not '{date_order}'.")
    try:
        "a".encode(str(encoding or "utf-8"))
    except (LookupError, ValueError):
        raise SettingError(f"--encoding {encoding} is not known. Try one like cp1252.") from None


def _read_all(sources: object, load: Load, crowd: dumps.CrowdSize | None = None) -> Batch:
    given = _list_sources(sources)
    batch, passed_over = Batch(), []
    with closing(Spool()) as spool:
        found = _find([source for source in given if isinstance(source, Path)], spool)
        sizes = {path: len(inside) for path, inside in found.items()}
        if not load.columns.predictions:
            batch.add(_read_dumps(found, load, crowd))
        load.files = [one for inside in found.values() for one in inside if isinstance(one, File)]
        for source in given:
            if isinstance(source, Frame):
                batch.add(_read_frame(source, load))
            elif source in found:
                inside = found.pop(source)
                had_dump = len(inside) < sizes[source]
                passed_over += _read_path(source, inside, had_dump, load, batch)
    if not (batch.read or batch.parts or batch.backups):
        raise InputError(f"{', '.join(map(str, given)) or 'No path given'}: nothing to load.")
    if load.user:
        owners.refuse_unlike_histories(batch.parts, load)
    _report(load, passed_over)
    return batch


def _list_sources(sources: object) -> list[Path | Frame]:
    """One source or several as a list, with each frame once and named for messages."""
    several = (
        sources if isinstance(sources, list | tuple | Set | ValuesView | Iterator) else [sources]
    )
    given = {id(source): source for source in several}.values()
    listed: list[Path | Frame] = []
    frame_count = sum(map(is_frame, given))
    for source in given:
        if is_frame(source):
            number = 1 + sum(isinstance(one, Frame) for one in listed)
            listed.append(Frame(f"frame {number}" if frame_count > 1 else "the frame", source))
        elif not isinstance(source, str | os.PathLike):
            raise InputError(
                f"Expected a path or a pandas or Polars DataFrame, not {type(source).__name__}."
            )
        elif "\0" in (path := os.fsdecode(source)):
            raise InputError(f"{path[:200]!r} is not a path: it has a zero byte.")
        else:
            listed.append(Path(path))
    return listed


def _find(paths: list[Path], spool: Spool) -> dict[Path, list[Found]]:
    """What lies behind each path. A file that two paths reach is listed once."""
    found: dict[Path, list[Found]] = {}
    seen: set[Path] = set()
    # Outer folders first, so that they take in any of their files that are also named.
    for path in sorted(paths, key=lambda path: len(path.absolute().parts)):
        with _name_failures(str(path)):
            if path.resolve() not in seen:
                found[path] = files.find(path, spool, seen)
    return found


def _read_dumps(found: dict[Path, list[Found]], load: Load, crowd: dumps.CrowdSize | None) -> Batch:
    """Take the ListenBrainz dumps out of `found`, and read them together, as they may overlap."""
    taken: list[File] = []
    empty = []
    for path, inside in list(found.items()):
        with _name_failures(str(path)):
            own, found[path] = dumps.separate(inside)
        taken += own
        if inside and not (own or found[path]):
            empty.append(path)
    if not taken:
        if empty:
            raise InputError(f"{empty[0]} is a ListenBrainz dump that holds no listens.")
        if crowd:
            raise SettingError("--listeners is for ListenBrainz dumps, and this load has none.")
        return Batch()
    name = taken[0].name if len(taken) == 1 else f"{taken[0].name} or a file beside it"
    with _name_failures(name):
        batch = dumps.read(taken, load, crowd)
    if not (batch.parts or batch.skipped[dumps.NOT_CHOSEN]):
        raise _explain_no_rows(name, batch, [], load)
    return batch


def _read_frame(frame: Frame, load: Load) -> Batch:
    with _name_failures(frame.name):
        batch = check_rows(frame, frames.read(frame, load), load)
    if not batch.parts:
        raise _explain_no_rows(frame.name, batch, [], load)
    return batch


def _read_path(
    path: Path, inside: list[Found], had_dump: bool, load: Load, batch: Batch
) -> list[str]:
    """Add the files of one path to `batch`, and return the names of those that are not data."""
    results: list[Batch | None] = []
    passed_over, unread, causes = [], [], []
    for file in inside:
        if not isinstance(file, File):
            if load.columns.predictions:
                raise InputError(f"{file} is a backup, not a table of predictions.")
            backup = read_backup(file)
            rows = sum(table.height for table in backup.tables().values())
            results.append(Batch(backups=[backup], read=rows))
            continue
        try:
            with _name_failures(file.name):
                results.append(_read_file(replace(file, encoding=load.encoding), load))
        except UnusableFileError as error:
            if file.direct:
                raise
            if isinstance(error, UnreadHistoryError):
                unread.append(str(error))
            else:
                passed_over.append(file.name.removeprefix(f"{path}/"))
                causes.append(str(error))
    own = Batch()
    for result in filter(None, results):
        own.add(result)
    only_companions = results and not any(results)
    if not (own.parts or own.backups or only_companions or had_dump):
        raise _explain_no_rows(str(path), own, unread or causes, load)
    for cause in unread[:_NAMED_CAUSES]:
        notice(f"Passed over: {cause}")
    if more := unread[_NAMED_CAUSES:]:
        notice(f"More files that were passed over for such causes: {len(more):,}.")
    batch.add(own)
    return passed_over


def _read_file(file: File, load: Load) -> Batch | None:
    """The checked rows of a file, or None if it only serves another."""
    reading = formats.recognise(file, load)
    if reading is COMPANION:
        return None
    if file.size < _PROGRESS_BAR_BYTES:
        return check_rows(file, reading, load)
    with task(f"Reading {PurePath(file.name).name}", file.size) as advance:
        file.watchers.append(advance)
        try:
            return check_rows(file, reading, load)
        finally:
            file.watchers.clear()  # another file may read this one again, for its names


def _explain_no_rows(name: str, batch: Batch, causes: list[str], load: Load) -> InputError:
    if batch.read:
        reasons = ", ".join(f"{why}: {count:,}" for why, count in batch.skipped.most_common())
        first = [f" The first is {bad.file}, {bad.unit} {bad.line}." for bad in batch.bad_rows[:1]]
        outcome = f"{name}: no row is usable ({reasons}).{''.join(first)}"
    else:
        outcome = f"{name} holds no rows of {load.columns.subject}."
    return InputError(" ".join([outcome, *causes[:_NAMED_CAUSES]]))


@contextmanager
def _name_failures(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0][:200]}") from None


def _report(load: Load, passed_over: list[str]) -> None:
    for ours, theirs in load.columns.chosen.items():
        if theirs and ours not in load.columns_found:
            advice = f" {ENCODING_ADVICE}" if load.files and not theirs.isascii() else ""
            raise InputError(f"--column {ours}={theirs}: no table has a column '{theirs}'.{advice}")
    if passed_over:
        notice(f"Passed over, as not {load.columns.subject}: {_list_some(passed_over)}.")
    if load.columns_ignored:
        option = "--column" if load.files else "columns="
        ignored = _list_some(list(load.columns_ignored))
        notice(f"Columns not used: {ignored}. {option} can map them.")
    if load.renamed:
        renamed = _list_some(sorted(load.renamed))
        notice(f"The listens of {renamed} are loaded as those of {load.user}.")
    if load.user and not load.user_was_needed:
        notice("--user was not needed: these files name their own users.")


def _list_some(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(name[:60] for name in names[:5]) + more
