"""Telling a file's format from its content."""

import re
from pathlib import PurePath

from graphrec.ingest.readers import (
    download,
    itunes,
    koito,
    lastfm,
    limits,
    listenbrainz,
    maloja,
    research_sets,
    rockbox,
    spotify,
    table,
    taste_profile,
    youtube,
)
from graphrec.ingest.readers.files import File
from graphrec.ingest.readers.reading import Load, Reading, UnusableFileError
from graphrec.ingest.readers.text import (
    UNREADABLE,
    Head,
    assume_utf8,
    explain_encoding,
    explain_long_line,
)

# The first to know a file reads it. The makers of these formats write UTF-8.
KNOWN_FORMATS = (
    research_sets.recognise,
    taste_profile.recognise,
    rockbox.recognise,
    download.recognise,
    spotify.recognise,
    listenbrainz.recognise,
    koito.recognise,
    maloja.recognise,
    youtube.recognise,
    itunes.recognise,
    lastfm.recognise_json,
)
# These may have been through a spreadsheet. Our own tables are the least strict, so they come last.
TABLES = (lastfm.recognise_csv, table.recognise)
# These may quote data, but are data only if they start with it.
_DOCUMENT = re.compile(r"(?i)(?:readme|licen[cs]e)(?:\.txt)?|.*\.(?:md|rst|html?|py)")
# Files that no option would make readable, by how they start.
_OTHER_KINDS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a document, or a workbook that is locked or not .xlsx. "
    "Save the table as .xlsx or CSV.",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x04\x22M\x18": "packed as xz, 7z, RAR or LZ4. Unpack it.",
    rb"SQLite format 3\0": "an SQLite database. Export its table as CSV.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|ID3[\2-\4]|fLaC|OggS|\0...ftyp": "a PDF, a picture or a track.",
}


def recognise(file: File, load: Load) -> Reading:
    """How to read the file. Raises `UnusableFileError` if it is in no format of ours."""
    start = file.read_start(16)
    if start.startswith(b"PAR1"):
        from graphrec.ingest.readers import parquet  # Arrow is slow to import

        return parquet.read(file, load)
    for pattern, what in _OTHER_KINDS.items():
        if re.match(pattern, start, re.DOTALL):
            raise UnusableFileError(f"{file.name} is {what}")
    head, utf8 = Head(file), Head(assume_utf8(file))
    readers = [(one, utf8) for one in KNOWN_FORMATS] + [(one, head) for one in TABLES]
    if load.columns.predictions:
        readers = [(table.recognise, head)]
    if _DOCUMENT.fullmatch(PurePath(file.name).name) and not _starts_with_data(head, load):
        readers = []
    youtube.refuse_html(head)
    for reader, seen in readers:
        if reading := reader(seen, load):
            return reading
    if re.match(r"\s*<(?:[?!]|\w+[ >])", head.text):
        raise UnusableFileError(f"{file.name} is XML or HTML, but no library of iTunes or Music.")
    if readers and not load.columns.predictions:
        table.refuse_unknown(head, load)
    if file.direct:
        if not head.text.strip():
            raise UnusableFileError(f"{file.name} is empty.")
        for number, line in head.lines:
            if len(line.encode(errors="replace")) > limits.LINE_BYTES:
                raise explain_long_line(file, number)
    undecoded = [number for number, line in head.lines if UNREADABLE in line]
    example = "user,item,score" if load.columns.predictions else "user,artist,plays"
    raise UnusableFileError(
        f"{file.name}: the format is not recognised. A table needs a header such as "
        f"{example}; other names can be mapped, as in --column artist=HEADER."
        + (f" {explain_encoding(file, undecoded[0])}" if undecoded else "")
    )


def _starts_with_data(head: Head, load: Load) -> bool:
    header = table.find_header(head, load.columns)
    return head.text.lstrip().startswith("{") or bool(header and header.line == head.lines[0])
