"""The Million Song Dataset's Taste Profile, and its list of tracks."""

from graphrec.readers import cells
from graphrec.readers.reading import SHA1, Load, Reading
from graphrec.readers.text import Head

_NAME = "taste-profile"
_SONG = "SO[0-9A-Z]+"


def recognise(head: Head, load: Load) -> Reading | None:
    if head.has_rows_like(rf"{SHA1}\t{_SONG}\t[^\t]*\t?"):
        return Reading("listens", _NAME, cells.rows(head.file, ["user", "song_id", "plays"]), _NAME)
    if head.has_rows_like(f"TR[0-9A-Z]+<SEP>{_SONG}<SEP>.*", "<SEP>"):
        rows = cells.rows(head.file, [None, "song_id", "artist", "song"], separator="<SEP>")
        return Reading("songs", _NAME, rows, _NAME)
    return None
