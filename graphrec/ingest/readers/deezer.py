"""The listening history in Deezer's workbook. Its addresses and devices never leave the file."""

import polars as pl

from graphrec.ingest.readers.layout import Layout, measure_plays
from graphrec.ingest.readers.reading import Frames, add_columns, flag


def _find_plays(frames: Frames) -> Frames:
    named = add_columns(frames, skip=flag(pl.col("artist").is_null(), "no artist"))
    return measure_plays(named, unit_ms=1000)


HISTORY = Layout(
    "deezer",
    "Deezer's listening history",
    [("Song Title", "Listening Time", "Date")],
    {"length": "Listening Time"},
    _find_plays,
    zone="stated",  # Deezer does not say which it uses
)
