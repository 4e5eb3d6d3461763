"""Cutting lines into cells. A broken row costs only itself, and keeps its line number."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

import polars as pl

from graphrec.ingest.readers import limits, text
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import BROKEN

SEPARATORS = ",;\t|"
_INSIDE = '(?:[^"]|"")*'  # of a quoted cell


def read_rows(
    file: File,
    names: Sequence[str | None] | Mapping[str, int],
    *,
    separator: str = "\t",
    quoted: bool = False,
    header: tuple[int, str] | None = None,
    width: tuple[int, int] | None = None,
    shortcut: text.Shortcut | None = None,
) -> Iterator[pl.DataFrame]:
    """Columns `line`, `fault` and the named cells: all in order, or some by their position.

    `width` is the fewest and the most cells in a sound row. Empty ones may follow.
    """
    if isinstance(names, Mapping):
        positions = dict(names)
    else:
        positions = {name: position for position, name in enumerate(names) if name}
    fewest, most = width or (len(names), len(names))
    frames = text.read_lines(file, header[0] if header else 0, shortcut)
    if quoted:
        frames = _join_multiline_rows(frames, separator, fewest)
    # Blank, only separators, or a ruled line.
    empty = pl.col("text").str.contains(r'^[\s",;|\x1a]*(?:[-=]{3}[-=\s",;|]*)?$')
    for frame in frames:
        if "text" not in frame:
            yield frame
            continue
        frame = frame.filter(~empty)
        if header:  # files that were joined end to end repeat it
            frame = frame.filter(pl.col("text") != header[1])
        yield _cut(frame, positions, separator, quoted, fewest, most)


def split(line: str, separator: str) -> list[str]:
    """One line's cells, by the rules of `read_rows`."""
    cells = (
        cell[:-1].strip() for cell in re.findall(_make_cell_pattern(separator), line + separator)
    )
    return [
        cell[1:-1].replace('""', '"').strip() if re.fullmatch(f'"{_INSIDE}"', cell) else cell
        for cell in cells
    ]


def unquote(cell: pl.Expr) -> pl.Expr:
    """Quotes that do not enclose the whole cell belong to it: "Weird Al" Yankovic."""
    inside = cell.str.strip_prefix('"').str.strip_suffix('"')
    enclosed = cell.str.contains(f'^"{_INSIDE}"$')
    return pl.when(enclosed).then(inside.str.replace_all('""', '"', literal=True)).otherwise(cell)


def _make_cell_pattern(separator: str) -> str:
    """Matches one cell, quoted or not, with the separator after it."""
    return f' *"{_INSIDE}" *[{separator}]|[^{separator}]*[{separator}]'


def _cut(
    frame: pl.DataFrame,
    positions: Mapping[str, int],
    separator: str,
    quoted: bool,
    fewest: int,
    most: int,
) -> pl.DataFrame:
    line, cells = pl.col("text"), pl.col("cells")
    picked = {name: cells.list.get(at, null_on_oob=True) for name, at in positions.items()}
    broken = pl.col("unclosed") if "unclosed" in frame else pl.lit(False)
    quoted = quoted and frame["text"].str.contains('"', literal=True).any()
    if quoted:
        frame = frame.with_columns(
            cells=(line + separator).str.extract_all(_make_cell_pattern(separator))
        )
        picked = {
            name: cell.str.strip_suffix(separator).str.strip_chars()
            for name, cell in picked.items()
        }
    else:
        frame = frame.with_columns(cells=line.str.split(separator))
    broken |= cells.list.len() < fewest
    if (frame["cells"].list.len() > most).any():
        broken |= cells.list.slice(most).list.join("").str.contains(rf'[^\s"{separator[0]}]')
    frame = frame.select("line", fault=pl.when(broken).then(pl.lit(BROKEN)), **picked)
    if quoted:
        frame = frame.with_columns(unquote(pl.col(name)).alias(name) for name in positions)
    return frame


def _join_multiline_rows(
    frames: Iterator[pl.DataFrame], separator: str, width: int
) -> Iterator[pl.DataFrame]:
    """Join the lines of rows that have a line break in a quoted cell."""
    bare = f'[^ "{separator}][^{separator}]*'
    closed = f'"{_INSIDE}"(?:[^"{separator}][^{separator}]*)?'
    # Matches a line whose last cell opens a quote and does not close it.
    opens = f'^(?: *(?:{closed}|{bare})?[{separator}])* *"{_INSIDE}$'
    waiting = None
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if waiting is not None:
            frame = pl.concat([waiting, frame], how="diagonal")
        frame, waiting = _join_block(frame, opens, separator, width, last=following is None)
        yield frame


def _join_block(
    frame: pl.DataFrame, opens: str, separator: str, width: int, last: bool
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The finished rows, and the lines of one that may go on in the next block.

    The column `unclosed` marks the lines whose quote turned out to be a stray one.
    """
    if not frame["text"].str.contains('"', literal=True).any():
        return frame, None
    starts = frame["text"].str.contains(opens).arg_true().to_list()
    if not starts:
        return frame, None
    lines: list[str | None] = frame["text"].to_list()
    # Lines that waited for this block may already be known to hold a stray quote.
    known = frame["unclosed"].fill_null(False) if "unclosed" in frame else [False] * len(lines)
    unclosed = list(known)
    closes = re.compile(f'{_INSIDE}" *(?:[{separator}]|$)')
    still_open, finished = re.compile(opens), len(lines)
    for start in starts:
        if (row := lines[start]) is None or unclosed[start]:
            continue
        if not last and start + limits.LINES_IN_A_ROW > len(lines):
            finished = start
            break
        unclosed[start] = True
        for end in range(start + 1, min(start + limits.LINES_IN_A_ROW, len(lines))):
            line = lines[end] or ""
            row += "\n" + line
            if '"' not in line.replace('""', ""):
                continue
            if not closes.match(line) or len(row) > limits.LINE_BYTES:
                break
            if not still_open.match('"' + line):
                if _is_one_row(row, separator, width):
                    lines[start : end + 1] = [row] + [None] * (end - start)
                    unclosed[start] = False
                else:
                    unclosed[end] = True
                break
    whole = frame.with_columns(text=pl.Series(lines, dtype=pl.String), unclosed=pl.Series(unclosed))
    return whole[:finished].drop_nulls("text"), whole[finished:] if finished < len(lines) else None


def _is_one_row(row: str, separator: str, width: int) -> bool:
    """Whether quotes enclose a line break, and are not two stray ones with rows between them."""
    cells = split(row, separator)
    if len(cells) < width or any(cells[width:]):
        return False
    # In prose a space follows each comma. Between cells it does only if the file is padded.
    outside = re.sub(f'"{_INSIDE}"', "", row)
    if re.search(f"[{separator}](?! )", outside):
        row = row.replace(f"{separator} ", " ")
    first, *between, last = (len(split(line, separator)) for line in row.split("\n") if line)
    if min(first, last) >= width and (width > 1 or between):  # both ends are whole rows
        return False
    # Most lines of real text do not happen to have as many cells as a row.
    return between.count(width) < max(2, len(between) / 2)
