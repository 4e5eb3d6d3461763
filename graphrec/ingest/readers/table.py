"""Tables as CSV, TSV or JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from graphrec.ingest.readers import cells, columns, records
from graphrec.ingest.readers.headers import Matcher, simplify
from graphrec.ingest.readers.reading import Load, Reading, UnreadHistoryError, UnusableFileError
from graphrec.ingest.readers.samples import SAMPLE_ROWS, choose_rows, guess_content, to_sample
from graphrec.ingest.readers.text import (
    UNREADABLE,
    EncodingError,
    Head,
    assume_utf8,
    explain_encoding,
)
from graphrec.ingest.readers.unused import advise_column, find_likely, list_subjects

SEPARATORS = ",;\t|"
_LAYOUT_KEYS = {simplify(key) for layout in columns.LAYOUTS for key in layout.columns.values()}
_NESTED = "{nested}"
_THEIRS = "column:"  # keeps a JSON key such as `line` apart from our own columns


@dataclass(frozen=True)
class Header:
    """A table's header line, its cells, and the positions of our columns among them."""

    line: tuple[int, str]
    separator: str
    names: list[str]
    found: dict[str, int]


def find_header(head: Head, matcher: Matcher) -> Header | None:
    """The early line that names most of our columns. Titles and notes may stand above it."""
    best, best_score = None, (False, 0, 0)
    for line in head.lines:
        for separator in SEPARATORS:
            if separator != "," and separator not in line[1]:
                continue
            names = cells.split(line[1][:100_000], separator)
            while names and not names[-1]:
                names.pop()
            found = matcher.match(names)
            layout = columns.find_layout(names, matcher)
            is_table = bool(layout or matcher.classify(found, True))
            score = (is_table, len(names if layout else set(found.values())), -line[0])
            if (found or layout) and (best is None or score > best_score):
                best, best_score = Header(line, separator, names, found), score
    return best


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read a table in text, if the file's header or keys show one."""
    if records.is_json(head):
        return _recognise_json(head, load)
    header = find_header(head, load.columns)
    if header is None:
        return None
    is_layout = columns.find_layout(header.names, load.columns) is not None
    is_table = is_layout or load.columns.classify(header.found, has_owner=True)
    # One familiar word is too little to tell a table from prose, unless the file starts with it.
    is_slight = len(header.found) < 2 and not is_layout
    if is_slight and is_table and header.line != head.lines[0]:
        return None
    if is_slight and not (head.file.direct or (is_table and load.user)):
        return None
    if UNREADABLE in header.line[1] and (head.file.direct or (is_table and not is_slight)):
        raise explain_encoding(head.file, header.line[0])
    below = head.text.partition(header.line[1])[2].splitlines()
    some = [cells.split(below[at][:100_000], header.separator) for at in choose_rows(len(below))]
    plan = columns.plan_table(
        head.file, header.names, load, lambda at: to_sample(records.dig(row, at) for row in some)
    )
    width = len(header.names)
    # With one column there is nothing to separate, and a name may hold a comma.
    separator = header.separator if header.separator in header.line[1] else "\x1f"
    rows = cells.read_rows(
        head.file,
        plan.positions,
        separator=separator,
        quoted=True,
        header=header.line,
        width=(width, width),
    )
    if set(header.names) >= columns.LIST_COLUMNS:
        rows = map(_unescape_formulas, rows)
    return plan.read(rows, separator=separator)


def refuse_unknown(head: Head, load: Load) -> None:
    """Name the cause if a file that no reader took starts with a foreign header, or with none."""
    if not head.lines or UNREADABLE in head.lines[0][1] or records.is_json(head):
        return
    first = max((cells.split(head.lines[0][1][:2000], one) for one in SEPARATORS), key=len)
    contents = [guess_content([cell]) for cell in first]
    if "time" in contents and contents.count("text") > 1:
        raise UnreadHistoryError(
            f"{head.file.name} seems to have no header. Add a first row that names its columns, "
            "such as artist,album,track,time for a Last.fm export."
        )
    if len(first) > 1 and find_likely("artist", (cell for cell in first if len(cell) < 20)):
        raise columns.explain_columns(head.file, first, load.columns)


def _unescape_formulas(rows: pl.DataFrame) -> pl.DataFrame:
    """A saved list has an apostrophe wherever a spreadsheet would see a formula."""
    return rows.with_columns(pl.col(pl.String).str.replace_all(r"(^|[;\t\n])'( *[=+\-@])", "$1$2"))


def _recognise_json(head: Head, load: Load) -> Reading | None:
    file, keys = head.file, _Keys(load.columns)
    if records.is_lines(head):
        frames: Iterator[pl.DataFrame] = map(keys.pick_from_lines, records.read_lines(file))
    # A folder's other documents are not worth parsing, nor stopping for if they are damaged.
    elif file.direct or keys.may_be_table(re.findall(r'"([^"\n]{1,60})"\s*:', head.text)):
        frames = records.read(head, keys.note_and_pick)
    else:
        return None
    try:
        first = next((frame for frame in frames if frame.height), None)
    except EncodingError:
        if _recognise_json(Head(assume_utf8(file)), load):  # only a table is worth stopping for
            raise
        return None
    if first is None:
        return None
    plan = _plan_records(head, keys, first, load)

    def rename_keys() -> Iterator[pl.DataFrame]:
        for frame in chain([first], frames):
            names = list(keys.known)
            present = [name for name in names if _THEIRS + name in frame]
            found = {n: pl.lit(None, pl.String) for n in ("user", "length") if n in plan.positions}
            positions = columns.locate_columns(file, names, plan.table, plan.layout, load)
            if not plan.layout:
                columns.note_unused(names, positions, load)
            for ours, position in positions.items():
                wanted = simplify(names[position])
                if spellings := [name for name in present if simplify(name) == wanted]:
                    found[ours] = pl.coalesce(frame[_THEIRS + name] for name in spellings)
            yield frame.select(pl.col("^(line|fault)$"), **found)

    return plan.read(rename_keys(), unit=records.get_unit(head))


def _plan_records(head: Head, keys: "_Keys", first: pl.DataFrame, load: Load) -> columns.Plan:
    file, names = head.file, list(keys.known)
    found = load.columns.match(names)
    table = load.columns.classify(found, has_owner=True)
    nested = [name[:60] for name in names if _NESTED in keys.sample[name].values()]
    if nested and not (table or columns.find_layout(names, load.columns)):
        raise UnusableFileError(
            f"{file.name} is JSON in a layout that is not known, with objects or lists under "
            f"{', '.join(nested[:5])}. A table is an array of records that have keys such as "
            "user, artist and plays."
        )
    if (
        table == "homes"
        and head.text.lstrip()[0] == "{"
        and first.height == 1
        and len(found) < len(names)
    ):
        raise UnusableFileError(f"{file.name} is an account's profile, not a table.")
    flat = {
        name: {row: cell for row, cell in keys.sample[name].items() if cell != _NESTED}
        for name in names
    }
    nested = [name for name in names if keys.sample[name] and not flat[name]]
    if table == "listens" and not columns.find_layout(names, load.columns):
        used = {names[at] for at in found.values()}
        _refuse_nested_losses(head, keys, [name for name in nested if name not in used])
    plan = columns.plan_table(file, names, load, lambda at: flat[names[at]])
    for ours, at in plan.positions.items():
        if ours != "album" and names[at] in nested:
            raise _explain_nested(head, names[at])
    return plan


def _refuse_nested_losses(head: Head, keys: "_Keys", unused: list[str]) -> None:
    """`--column` cannot reach into an object or a list."""
    has = list_subjects([*keys.matcher.match(list(keys.known)), *keys.matcher.chosen])
    for name in unused:
        inside = list_subjects(keys.matcher.match(list(keys.inner[name])))
        for ours in ("artist", "song", "time"):
            if ours not in has and (ours in inside or find_likely(ours, [name])):
                waiver = advise_column(head.file, ours, "")
                raise _explain_nested(head, name, f" To load it with no {ours}s, add {waiver}.")


def _explain_nested(head: Head, key: str, advice: str = "") -> UnreadHistoryError:
    return UnreadHistoryError(
        f"{head.file.name} is JSON in a layout that is not known: '{key[:60]}' holds objects or "
        f"lists, where a table has one value.{advice}"
    )


@dataclass
class _Keys:
    """Takes from JSON records only the keys that may be ours, however many others they have."""

    matcher: Matcher
    known: dict[str, bool] = field(default_factory=dict)
    sample: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    inner: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # objects' keys
    noted: int = 0

    def may_be_table(self, keys: list[str]) -> bool:
        names = list(set(keys))
        layout = columns.find_layout(names, self.matcher)
        # Keys at any depth are among them, so those of a deeper table must not rule it out.
        found = self.matcher.match(names)
        return bool(layout or self.matcher.classify(found, True) or "user" in found)

    def note_and_pick(self, record: records.Record) -> records.Record:
        self.noted += 1
        for key, value in record.items():
            if value not in (None, "") and len(self.sample[key]) < SAMPLE_ROWS:
                is_nested = isinstance(value, dict | list)
                self.sample[key][self.noted] = _NESTED if is_nested else str(value)
                self.inner[key].update(value if isinstance(value, dict) else ())
        return self.pick(record)

    def pick(self, record: records.Record) -> records.Record:
        return {_THEIRS + key: value for key, value in record.items() if self._is_ours(key)}

    def pick_from_lines(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Polars reads a sound block quickly. Any other goes line by line."""
        records.to_frame(records.parse_lines(lines[choose_rows(lines.height)]), self.note_and_pick)
        with suppress(pl.exceptions.PolarsError):
            if lines["text"].str.starts_with("{").all():
                data = lines["text"].str.join("\n").item().encode()
                schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
                ours = [key for key in schema if self._is_ours(key)]
                if ours and not any(schema[key].is_nested() for key in ours):
                    frame = pl.read_ndjson(data, schema=dict.fromkeys(ours, pl.String))
                    if frame.height == lines.height:
                        return frame.rename(lambda key: _THEIRS + key).with_columns(lines["line"])
        return records.to_frame(records.parse_lines(lines), self.pick)

    def _is_ours(self, key: str) -> bool:
        if key not in self.known:
            if key != records.to_cell(key) or key == records.PAGE:
                return False
            self.known[key] = bool(self.matcher.match([key])) or simplify(key) in _LAYOUT_KEYS
        return self.known[key]
