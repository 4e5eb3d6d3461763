"""A file as numbered lines of text, a block at a time."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl
from charset_normalizer import from_bytes

from graphrec.errors import InputError
from graphrec.progress import notice
from graphrec.readers import limits
from graphrec.readers.files import File

# The cells of a block in which every line is a clean row, with a column `clean`; or else None.
Shortcut = Callable[[str], pl.DataFrame | None]

BLOCK_BYTES = 16 * limits.MB
# Stands for bytes that are not text, so that their row can be skipped. U+FFFD occurs in real names.
UNREADABLE = "\0"
codecs.register_error("graphrec", lambda error: (UNREADABLE, getattr(error, "end", 0)))

# A few names fit several encodings equally well, so the commonest come first.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp932", "cp1253", "cp1254", "cp1257", "cp1255"]
_CODE_PAGES += ["cp1256", "cp949", "gbk", "cp950", "cp874"]
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _encoding(block: bytes, stated: str | None) -> str:
    as_utf8 = block.decode(errors="ignore")
    accented = len(as_utf8) - len(as_utf8.encode("ascii", "ignore"))
    invalid = len(block) - len(as_utf8.encode())
    if invalid <= accented and not _is_wide(block):  # UTF-8, at worst with a damaged row
        return "utf_8"
    if stated and not block.startswith(_MARKS):
        return stated
    if _is_wide(block):
        choices, sample = _WIDE, block[:200]
    else:
        accented_lines = [line for line in block.splitlines() if not line.isascii()]
        choices, sample = _CODE_PAGES, b"\n".join(accented_lines[:2000])
    # Names are in no one language, so only the library's measure of garble is used.
    matches = from_bytes(sample, cp_isolation=choices, threshold=1, preemptive_behaviour=False)
    ranked = [
        (round(match.chaos, 1), choices.index(name))
        for match in matches
        for name in match.could_be_from_charset
        if name in choices
    ]
    return choices[min(ranked)[1]] if ranked else _CODE_PAGES[0]


def _is_wide(block: bytes) -> bool:
    """Whether this is UTF-16 or UTF-32."""
    return block.startswith(_MARKS) or block.count(0, 0, 200) > min(len(block), 200) // 4


def blocks(file: File, size: int | None = None, quiet: bool = False) -> Iterator[str]:
    """The first block that is not plain ASCII settles the encoding."""
    decoder, offset = None, 0
    while True:
        # Not held open: after an error, Windows could not remove an unpacked file.
        with file.path.open("rb") as stream:
            # Ending on a line's end saves copying the block, and splits no character.
            stream.seek(offset + (size or BLOCK_BYTES) - 1)
            rest = len(stream.readline(limits.LINE_BYTES))
            stream.seek(offset)
            block = stream.read((size or BLOCK_BYTES) - 1 + rest)
        if not block:
            break
        offset += len(block)
        if decoder is None and (not block.isascii() or _is_wide(block)):
            encoding = _encoding(block, file.encoding)
            decoder = codecs.getincrementaldecoder(encoding)("graphrec")
            if not (quiet or file.encoding or encoding.startswith("utf")):
                notice(f"{file.name} was read as {encoding}. If names look wrong, use --encoding.")
        try:
            text = decoder.decode(block) if decoder else block.decode()
        except UnicodeError as error:
            raise InputError(f"{file.name} is not in the encoding {encoding}: {error}") from None
        yield text.replace("\ufeff", "")
        if file.advance:
            file.advance(len(block))
    if decoder:
        yield decoder.decode(b"", final=True)


def _with_plain_line_ends(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    # A CR before a tab is left over from joining files, as in mmtd.txt.
    return re.sub(r"\r+\n|\r(?!\t)", "\n", text) if "\r" in text else text


def lines(file: File, after: int = 0, shortcut: Shortcut | None = None) -> Iterator[pl.DataFrame]:
    """Columns `line` (from 1) and `text`, for the lines past number `after`."""
    done = 0
    for text in _whole_lines(file):
        if shortcut and (cells := shortcut(text)) is not None:
            yield cells.with_row_index("line", done + 1)
            done += cells.height
            continue
        # The added line keeps Polars from taking the first bytes for a sign of compression.
        frame = pl.read_lines(
            b"\n" + text.encode(errors="replace"),
            name="text",
            row_index_name="line",
            row_index_offset=done,
        )[1:]
        done += frame.height
        too_long = frame.filter(pl.col("text").str.len_bytes() > limits.LINE_BYTES)
        if too_long.height:
            raise line_too_long(file, too_long["line"][0])
        yield frame.filter(pl.col("line") > after)


def _whole_lines(file: File) -> Iterator[str]:
    text = ""
    # One block behind, so that a last line with no line end is judged with the others.
    for block in filter(None, blocks(file)):
        end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
        if len(text) - end > limits.LINE_BYTES:
            end = len(text)  # the caller refuses it, and the rest of it is never read
        if end:
            yield _with_plain_line_ends(text[:end])
        text = text[end:] + block
    yield _with_plain_line_ends(text)


def line_too_long(file: File, line: int) -> InputError:
    return InputError(f"{file.name}, line {line}: past the limit of 1 MB for a line.")


@dataclass
class Head:
    """The start of a file, by which its format is known."""

    file: File

    @cached_property
    def text(self) -> str:
        unwatched = replace(self.file, advance=None)
        return next(blocks(unwatched, limits.LINE_BYTES + 1000, quiet=True), "")

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """The first lines that are not blank, with their numbers."""
        most = limits.LINES_ABOVE_HEADER + 1
        first = _with_plain_line_ends(self.text).split("\n", most)[:most]
        return [(number, line) for number, line in enumerate(first, 1) if line.strip()]

    def header(self) -> list[str]:
        """The first line's tab-separated cells, in lower case."""
        first = self.lines[0][1].rstrip() if self.lines else ""
        return [cell.strip().lower() for cell in first.split("\t")]

    def has_rows_like(self, pattern: str, separator: str = "\t") -> bool:
        """Whether rows with no header start the file. The very first may be broken."""
        rows = [line[:2000].strip(" ") for _, line in self.lines[:2]]
        if len(rows) == 2 and rows[0].count(separator) < rows[1].count(separator):
            return any(re.fullmatch(pattern, row) for row in rows)
        return any(re.fullmatch(pattern, row) for row in rows[:1])
