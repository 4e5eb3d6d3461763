"""What a search of a graph's bytes and backup would find."""

from io import BytesIO
from pathlib import Path

import polars as pl


def traces(graph, folder):
    """The graph's tables, a new backup, and the embedded file with all Parquet data in it."""
    graph.export(folder / "backup")
    tables = [pl.read_parquet(path) for path in (folder / "backup").glob("*.parquet")]
    data = Path(graph.store.name).read_bytes() if "://" not in graph.store.name else b""
    for piece in data.split(b"PAR1")[1:]:
        try:
            tables.append(pl.read_parquet(BytesIO(b"PAR1" + piece + b"PAR1")))
        except pl.exceptions.PolarsError:
            continue
    return (data.decode("latin-1") + str([table.rows() for table in tables])).lower()
