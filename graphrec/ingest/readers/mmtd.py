"""The Million Musical Tweets Dataset, as three tables or joined into one."""

from pathlib import PurePath

import polars as pl

from graphrec.ingest.readers import cells
from graphrec.ingest.readers.reading import MBID, Load, Reading, add_columns
from graphrec.ingest.readers.text import Head

_NAME = "mmtd"
_TWEET = ["tweet_id", "tweet_tweetid", "tweet_userid", "tweet_artistid", "tweet_trackid"]
_TWEET += ["tweet_datetime", "tweet_weekday", "tweet_longitude", "tweet_latitude"]
_COLUMNS = {
    "user": "tweet_userid",
    "artist_id": "tweet_artistid",
    "song_id": "tweet_trackid",
    "time": "tweet_datetime",
    "longitude": "tweet_longitude",
    "latitude": "tweet_latitude",
    "artist": "artist_name",
    "artist_mbid": "artist_mbid",
    "song": "track_title",
    "country": "country",
    "state": "state",
}


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is one of MMTD's."""
    header = head.header()
    if _has_tweets(head):
        named = "tweet_userid" in header
        names = header if named else _TWEET
        positions = {ours: names.index(name) for ours, name in _COLUMNS.items() if name in names}
        width = (max(positions.values()) + 1, len(names))
        rows = cells.read_rows(
            head.file, positions, header=head.lines[0] if named else None, width=width
        )
        nulls = {
            name: pl.when(pl.col(name).str.strip_chars() != "NULL").then(name) for name in positions
        }
        return Reading("listens", _NAME, add_columns(rows, **nulls), _NAME)

    if header == ["artist_id", "artist_mbid", "artist_name"]:
        is_artists, named = True, True
    elif header == ["track_id", "track_title", "track_artistid"]:
        is_artists, named = False, True
    else:
        is_artists, named = head.has_rows_like(rf"\d+\t(?:{MBID}|NULL)?\t[^\t]+"), False
        if not (is_artists or head.has_rows_like(r"\d+\t[^\t]+\t\d+\s*")):
            return None
    # Any table might look like these two, so they need the tweets or their own names.
    own_name = PurePath(head.file.name).name.lower().startswith(("artists.txt", "track.txt"))
    if not (own_name or load.survey(_has_tweets)):
        return None
    names = (
        ["artist_id", "artist_mbid", "artist"] if is_artists else ["song_id", "song", "artist_id"]
    )
    rows = cells.read_rows(head.file, names, header=head.lines[0] if named else None)
    return Reading("artists" if is_artists else "songs", _NAME, rows, _NAME)


def _has_tweets(head: Head) -> bool | None:
    if {"tweet_userid", "tweet_artistid"} <= set(head.header()):
        return True
    return head.has_rows_like(r"(?:\d+\t){5}\d{4}-\d\d-\d\d[^\t]*(?:\t[^\t]*){3}\t?") or None
