"""The MusicMicro set: tweets by number, and the mappings that name the numbers."""

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import COMPANION, Load, Reading, add_columns
from graphrec.ingest.readers.text import Head

_NAME = "musicmicro"
_COLUMNS = {
    "user": "user-id",
    "artist_id": "artist-id",
    "song_id": "track-id",
    "longitude": "longitude",
    "latitude": "latitude",
    "country": "country-id",
}
_COUNTRIES = ("country-id", "country")


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is one of MusicMicro's."""
    header = tuple(head.header())
    if header in (_COUNTRIES, ("city-id", "city")):
        return COMPANION
    for theirs, ours in (("artist", "artist"), ("track", "song")):
        if header == (f"{theirs}-id", theirs):
            rows = cells.read_rows(head.file, [f"{ours}_id", ours], header=head.lines[0])
            return Reading(f"{ours}s", _NAME, rows, _NAME)
    if not {"twitter-id", *_COLUMNS.values()} <= set(header):
        return None
    positions = {ours: header.index(theirs) for ours, theirs in _COLUMNS.items()}
    rows = cells.read_rows(
        head.file, positions, header=head.lines[0], width=(len(header), len(header))
    )
    names = {}
    if mapping := load.find_by_header(*_COUNTRIES):
        countries = pl.concat(
            cells.read_rows(mapping.file, ["id", "name"], header=mapping.lines[0])
        )
        names = dict(countries.select("id", "name").rows())
    country = pl.col("country").replace_strict(names, default=None, return_dtype=pl.String)
    return Reading("listens", _NAME, add_columns(rows, country=country), _NAME)
