"""The Last.fm 1K set: timed plays of songs, and profiles, of which only the country is taken."""

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import MBID, Load, Reading
from graphrec.ingest.readers.text import Head

_NAME = "lastfm-1k"


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is Last.fm 1K's plays or profiles."""
    if head.has_rows_like(rf"[^\t]+\t\d{{4}}-\d\d-\d\dT[\d:]+Z(?:\t(?:{MBID})?\t[^\t]*){{2}}\t?"):
        names = ["user", "time", "artist_mbid", "artist", "song_mbid", "song"]
        rows = cells.read_rows(head.file, names)
        return Reading("listens", _NAME, rows, _NAME)
    if head.header() == ["#id", "gender", "age", "country", "registered"]:
        rows = cells.read_rows(
            head.file, {"user": 0, "country": 3}, header=head.lines[0], width=(4, 5)
        )
        return Reading("homes", _NAME, rows, _NAME)
    return None
