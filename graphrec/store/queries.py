"""The queries in cypher/, by name."""

import re
from functools import cache
from pathlib import Path

from graphrec.errors import SettingError

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the folder inside the package; a checkout has it beside.
FOLDER = _PACKAGE / "cypher" if (_PACKAGE / "cypher").is_dir() else _PACKAGE.parent / "cypher"

_COMMENTS = r"(?:\s|//[^\n]*+|/\*.*?\*/)*+"
_READING = re.compile(
    rf"{_COMMENTS}(?:(?:EXPLAIN|PROFILE)\b{_COMMENTS})?"
    r"(?:MATCH|OPTIONAL|WITH|UNWIND|RETURN|CALL|SHOW)\b",
    re.IGNORECASE | re.DOTALL,
)


@cache
def query(file: str, /, **blanks: str) -> str:
    """A query with each `<blank>` filled. Blanks take labels from our schema, never a value."""
    lines = (FOLDER / f"{file}.cypher").read_text(encoding="utf-8").splitlines()
    text = "\n".join(line for line in lines if not line.startswith("//"))
    return re.sub(r"<(\w+)>", lambda blank: blanks[blank[1]], text)


def check_reading(text: str) -> None:
    """Both stores refuse to change the graph, but Ladybug's COPY and EXPORT would write files."""
    if not _READING.match(text):
        raise SettingError(
            "`cypher` is read-only: start with MATCH, OPTIONAL MATCH, WITH, UNWIND, CALL or RETURN."
        )
