"""Telling a file's format from its content."""

import re
from pathlib import PurePath

from graphrec.ingest.readers import (
    hetrec,
    lastfm,
    lastfm_1k,
    lastfm_360k,
    limits,
    listenbrainz,
    maloja,
    mmtd,
    musicmicro,
    rockbox,
    spotify,
    table,
    taste_profile,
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
    hetrec.recognise,
    taste_profile.recognise,
    lastfm_360k.recognise,
    lastfm_1k.recognise,
    mmtd.recognise,
    musicmicro.recognise,
    rockbox.recognise,
    spotify.recognise,
    listenbrainz.recognise,
    maloja.recognise,
    lastfm.recognise_json,
)
# These may have been through a spreadsheet. Our own tables are the least strict, so they come last.
TABLES = (lastfm.recognise_csv, table.recognise)
# Documents and programs beside the data may quote a table, but are none.
_DOCUMENT = re.compile(
    r"(readme|licen[cs]e).*|.*\.(md|rst|html?|pdf|py|ipynb|jpe?g|png|mp[34]|flac)"
)


def recognise(file: File, load: Load) -> Reading:
    """How to read the file. Raises `UnusableFileError` if it is in no format of ours."""
    start = file.read_start(4)
    if start == b"PAR1":
        from graphrec.ingest.readers import parquet  # Arrow is slow to import

        return parquet.read(file, load)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise UnusableFileError(
            f"{file.name} is a document, or a workbook that is locked or not .xlsx. Save the table "
            "as .xlsx or CSV."
        )
    head = Head(file)
    if file.direct or not _DOCUMENT.fullmatch(PurePath(file.name).name.lower()):
        utf8 = Head(assume_utf8(file))
        readers = [(one, utf8) for one in KNOWN_FORMATS] + [(one, head) for one in TABLES]
        for reader, seen in [(table.recognise, head)] if load.columns.predictions else readers:
            if reading := reader(seen, load):
                return reading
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
