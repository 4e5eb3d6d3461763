"""The listening history in Deezer's workbook. Its addresses and devices never leave the file."""

from functools import partial

from graphrec.ingest.readers.layout import Layout, measure_plays

HISTORY = Layout(
    "deezer",
    "Deezer's listening history",
    [("Song Title", "Listening Time", "Date")],
    {"length": "Listening Time"},
    partial(measure_plays, unit_ms=1000),
    zone="stated",  # Deezer does not say which it uses
)
