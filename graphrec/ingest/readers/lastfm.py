"""What the Last.fm exporters write: three kinds of CSV, and two of JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from graphrec.data.json_values import Record, dig
from graphrec.ingest.readers import cells, records, table
from graphrec.ingest.readers.headers import Matcher
from graphrec.ingest.readers.reading import Load, Reading, add_columns, flag
from graphrec.ingest.readers.text import Head

_DATE = r"\d\d? [A-Za-z]{3} \d{4},? \d\d?:\d\d"
_COLUMNS = ("artist", "artist_mbid", "song", "song_mbid", "album")


def recognise_json(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it holds pages or tracks of Last.fm's API, or is lastfmstats'."""
    stats_keys = ("scrobbles", "track", "artist", "date")
    if any(records.has_keys(head, *stats_keys, key) for key in ("username", "albumId")):
        return records.read_listens(head, "lastfm", _pick_lastfmstats)
    if not any(records.has_keys(head, "artist", "name", key) for key in ("uts", "#text")):
        return None
    plays = records.read_listens(head, "lastfm", pick_scrobble)
    return replace(plays, owner=records.find_value(head, "user"))


def recognise_csv(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is the CSV of a Last.fm exporter."""
    return (
        None if records.is_json(head) else _recognise_bare_csv(head) or _recognise_headed_csv(head)
    )


def _recognise_bare_csv(head: Head) -> Reading | None:
    for separator in cells.SEPARATORS:
        rows = (cells.split(line[:2000], separator) for _, line in head.lines)
        # A header would be the first row of four cells. Rows with no date prove nothing.
        first = next((row for row in rows if len(row) >= 4 and row[3]), None)
        if first and re.fullmatch(_DATE, first[3]) and not any(first[4:]):
            names = ["artist", "album", "song", "time"]
            frames = cells.read_rows(head.file, names, separator=separator, quoted=True)
            # A title above the rows has no song, and must not become an artist.
            fault = pl.coalesce("fault", flag(pl.col("song").str.strip_chars() == "", "no song"))
            return Reading("listens", "lastfm", add_columns(frames, fault=fault))
    return None


def _recognise_headed_csv(head: Head) -> Reading | None:
    header = table.find_header(head, Matcher())
    if header is None or not {"artist", "song"} <= header.found.keys() or "user" in header.found:
        return None
    positions = {n: i for n, i in header.found.items() if n in _COLUMNS}
    for position, name in enumerate(header.names):
        if name.lower() == "uts" or name.lower().startswith("date#"):
            width = len(header.names)
            frames = cells.read_rows(
                head.file,
                positions | {"time": position},
                separator=header.separator,
                quoted=True,
                header=(header.line[0], ""),  # repeated headers are needed below
                width=(width, width),
            )
            return Reading("listens", "lastfm", _add_owners(frames, name.partition("#")[2]))
    return None


def _add_owners(frames: Iterator[pl.DataFrame], owner: str) -> Iterator[pl.DataFrame]:
    """In files that were joined end to end, each header names the owner of the rows below it."""
    named = pl.col("time").str.extract(r"(?i)^\s*(?:date#|uts\s*$)(.*)")
    for frame in frames:
        frame = frame.with_columns(owner=named.forward_fill().fill_null(owner))
        owner = frame["owner"][-1] if frame.height else owner
        yield frame.filter(named.is_null())


def _pick_lastfmstats(record: Record) -> Record:
    return {
        "artist": record.get("artist"),
        "song": record.get("track"),
        "album": record.get("album"),
        "time": record.get("date"),
        "owner": record.get("username") or dig(record, records.PAGE, "user"),
    }


def pick_scrobble(record: Record) -> Record:
    """The cells of one track of Last.fm's API."""
    return {
        "artist": dig(record, "artist", "#text") or dig(record, "artist", "name"),
        "artist_mbid": dig(record, "artist", "mbid"),
        "song": record.get("name"),
        "song_mbid": record.get("mbid"),
        "album": dig(record, "album", "#text"),
        "time": dig(record, "date", "uts"),
        "owner": dig(record, records.PAGE, "user"),
        "skip": "now playing" if dig(record, "@attr", "nowplaying") in ("true", True) else None,
    }
