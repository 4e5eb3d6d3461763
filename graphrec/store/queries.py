"""The queries in cypher/, by name."""

import re
from functools import cache
from pathlib import Path

from graphrec.store.schema import NodeTable, has_column

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the folder inside the package; a checkout has it beside.
FOLDER = _PACKAGE / "cypher" if (_PACKAGE / "cypher").is_dir() else _PACKAGE.parent / "cypher"


@cache
def read_query(file: str, /, **blanks: str) -> str:
    """A query with each `<blank>` filled. Blanks take labels from our schema, never a value."""
    lines = (FOLDER / f"{file}.cypher").read_text(encoding="utf-8").splitlines()
    text = "\n".join(line for line in lines if not line.startswith("//"))
    return re.sub(r"<(\w+)>", lambda blank: blanks[blank[1]], text)


def select_nodes(table: NodeTable, version: int, *more: str) -> str:
    """The query for all of a table's nodes in a graph of this format, with its columns in order."""
    columns = (f"n.{c}" if has_column(version, table, c) else f"NULL AS {c}" for c in table.columns)
    return read_query("read/nodes", columns=", ".join([*columns, *more]), **table.blanks)
