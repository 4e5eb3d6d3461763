"""The file that Pano Scrobbler writes, as JSON Lines or CSV."""

import polars as pl

from graphrec.ingest.readers.layout import Layout
from graphrec.ingest.readers.reading import Frames, add_columns, flag


def _keep_scrobbles(frames: Frames) -> Frames:
    """Loving a track is an event too."""
    is_other = pl.col("event").str.to_lowercase() != "scrobble"
    return add_columns(frames, skip=flag(is_other, "not a play"))


SCROBBLES = Layout(
    "pano",
    "Pano Scrobbler's log",
    [("timeMs", "event"), ("timeMs", "timeHuman")],
    {"time": "timeMs", "event": "event"},
    _keep_scrobbles,
)
