"""Telling a file's format from its content."""

import re
from pathlib import PurePath

from graphrec.readers import (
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
from graphrec.readers.files import File
from graphrec.readers.reading import Load, Reading, UnusableFileError
from graphrec.readers.text import Head, line_too_long

# The first to know a file reads it, so our own tables, which are the least strict, come last.
READERS = (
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
    lastfm.recognise,
    table.recognise,
)
# Documents and programs beside the data may quote a table, but are none.
_DOCUMENT = re.compile(
    r"(readme|licen[cs]e).*|.*\.(md|rst|html?|pdf|py|ipynb|jpe?g|png|mp[34]|flac)"
)


def recognise(file: File, load: Load) -> Reading:
    start = file.starts(4)
    if start == b"PAR1":
        return table.parquet(file, load)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise UnusableFileError(f"{file.name} is a workbook or a document. Save the table as CSV.")
    head = Head(file)
    if file.direct or not _DOCUMENT.fullmatch(PurePath(file.name).name.lower()):
        for reader in READERS:
            if reading := reader(head, load):
                return reading
    if file.direct:
        if not head.text.strip():
            raise UnusableFileError(f"{file.name} is empty.")
        for number, line in head.lines:
            if len(line.encode(errors="replace")) > limits.LINE_BYTES:
                raise line_too_long(file, number)
    raise UnusableFileError(
        f"{file.name}: the format is not recognised. A table needs a header such as "
        "user,artist,plays; other names can be mapped, as in --column artist=HEADER."
    )
