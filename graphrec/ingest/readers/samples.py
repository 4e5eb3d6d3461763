"""Guessing what a column holds from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

Content = Literal["time", "text", "number"]
Sample = Mapping[int, str]  # some of a column's cells that are not empty, by row

SAMPLE_ROWS = 200
START_ROWS = 20_000  # where rows are costly to reach, the sample is drawn from this many
_FIRST_ROWS = 20
_TELLING_REPEATS = 10
_TIME = re.compile(
    r"(?i)1\d{9}(?:\d{3})*(?:\.\d+)?$"  # Unix time
    r"|\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d|\d\d?[-/.]\d\d?[-/.]\d\d"  # 2024-01-31, 31/01/24
    r"|20[0-3]\d(?:0\d|1[012])[0-3]\d(?:\d{6})?$|4\d{4}[.,]\d{4,}$"  # 20240131, Excel's days
    r"|(?:\w+,? )?(?:\d\d?\.? (?:de )?\w{3,}\.?(?: de)?|\w{3,}\.? \d\d?),? \d{4}\b"  # 31 Jan 2024
)
_CODE = re.compile(
    r"\S+[:@_]\S+|(?=\S*\d)[!-~]{8,}"  # a URL, an address or an id
    r"|[A-Z]{2}|[mfMF]|\d[\d.,:]* ?\w+(?: [\d:.]+)?"  # a country, a gender or a measure
    r"|(?i:n/?a|nan|null|none|yes|no)|\0"
)


def choose_rows(height: int) -> list[int]:
    """The first rows and others spread to the last, since a column may start empty."""
    spread = range(height - 1, -1, -(height // SAMPLE_ROWS + 1))
    return sorted({*range(min(height, _FIRST_ROWS)), *spread})


def to_sample(cells: Iterable[str | None]) -> Sample:
    """The sample of a column, from its cells in the chosen rows."""
    return {row: cell for row, cell in enumerate(cells) if cell}


def guess_content(cells: Iterable[str]) -> Content | None:
    """What most of some cells hold, or None if they are empty or flags."""
    kinds = Counter(_classify(cell) for cell in cells if cell.lower() not in ("", "true", "false"))
    return kinds.most_common(1)[0][0] if kinds else None


def _classify(cell: str) -> Content:
    if _TIME.match(cell):
        return "time"
    return "text" if re.search(r"[^\W\d_]|\0", cell) else "number"  # \0 is `text.UNREADABLE`


def holds_words(column: Sample) -> bool:
    """Whether most cells could be names or titles: text that is no code, link or measure."""
    words = [cell for cell in column.values() if not _CODE.fullmatch(cell)]
    return 2 * len(words) > len(column) and guess_content(words) == "text"


def is_fixed_by(column: Sample, key: Sample) -> bool:
    """Whether each value of `key` always comes with one of `column`, too often for chance."""
    pairs = _pair(key, column)
    keys = {one for one, _ in pairs}
    return len(set(pairs)) == len(keys) > 1 and len(pairs) - len(keys) >= _TELLING_REPEATS


def varies_within(column: Sample, key: Sample) -> bool:
    """Whether a value of `key` comes with one and a half of `column` or more, on average."""
    pairs = set(_pair(key, column))
    return len(pairs) >= 1.5 * len({one for one, _ in pairs}) > 0


def _pair(one: Sample, other: Sample) -> list[tuple[str, str]]:
    return [(one[row], other[row]) for row in one if row in other]
