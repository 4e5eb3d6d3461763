"""Tables as text: CSV, TSV and the sheets of a workbook."""

from dataclasses import dataclass

import polars as pl

from graphrec.data.json_values import dig
from graphrec.ingest.readers import cells, columns, json_table, records
from graphrec.ingest.readers.headers import Matcher
from graphrec.ingest.readers.reading import Load, Reading, UnreadHistoryError
from graphrec.ingest.readers.samples import choose_rows, guess_content, to_sample
from graphrec.ingest.readers.text import UNREADABLE, Head, explain_encoding
from graphrec.ingest.readers.unused import find_likely


@dataclass(frozen=True)
class Header:
    """A table's header line, its cells, and the positions of our columns among them."""

    line: tuple[int, str]
    separator: str
    names: list[str]
    found: dict[str, int]
    is_table: bool  # its columns are enough for one of our tables
    is_weak: bool  # it has just one familiar name, as a line of prose may


def find_header(head: Head, matcher: Matcher) -> Header | None:
    """The early line that names most of our columns. Titles and notes may stand above it."""
    best, best_score = None, (False, 0, 0)
    for line in head.lines:
        for separator in cells.SEPARATORS:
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
                best = Header(
                    line, separator, names, found, is_table, len(found) < 2 and not layout
                )
                best_score = score
    return best


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read a table in text, if the file's header or keys show one."""
    if records.is_json(head):
        return json_table.recognise(head, load)
    header = find_header(head, load.columns)
    if header is None:
        return None
    is_table, is_direct = header.is_table, head.file.direct
    if header.is_weak:
        if is_table and header.line != head.lines[0]:
            return None
        if not (is_direct or (is_table and load.user)):  # one column loads only with --user
            return None
    if UNREADABLE in header.line[1] and (is_direct or (is_table and not header.is_weak)):
        raise explain_encoding(head.file, header.line[0])
    below = head.text.partition(header.line[1])[2].splitlines()
    some = [cells.split(below[at][:100_000], header.separator) for at in choose_rows(len(below))]
    plan = columns.plan_table(
        head.file, header.names, load, lambda at: to_sample(dig(row, at) for row in some)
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
    first = max((cells.split(head.lines[0][1][:2000], one) for one in cells.SEPARATORS), key=len)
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
