"""The files of HetRec, Last.fm 360K and 1K, MMTD, MusicMicro, LFM-1b and LFM-2b.

Of the users' profiles only the country is taken.
"""

import re
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from graphrec.data.names import MBID
from graphrec.ingest.readers import cells
from graphrec.ingest.readers.headers import simplify
from graphrec.ingest.readers.reading import (
    BROKEN,
    COMPANION,
    SHA1,
    Frames,
    Load,
    Reading,
    UnusableFileError,
    add_columns,
    flag,
)
from graphrec.ingest.readers.set_files import Located, SetFile
from graphrec.ingest.readers.text import Head


def recognise(head: Head, load: Load) -> Reading | None:
    """How to read the file, if it is one of these sets'."""
    header = head.header()
    if header[0] == "user_id" and {"country", "jazz"} <= set(header):
        raise UnusableFileError(f"{head.file.name} counts each user's genres, not their listens.")
    for kind in _FILES:
        if (found := kind.locate(head)) and _belongs_to_set(found, kind, load):
            # HetRec lists the same taggings twice, with dates and with timestamps.
            if kind.table is None or (kind is _TIMED_TAGGINGS and _TAGGINGS.find(load)):
                return COMPANION
            if found.resaved:
                found = replace(found, file=replace(found.file, encoding=load.encoding))
            return Reading(
                kind.table,
                kind.origin,
                kind.finish(found.read(), load) if kind.finish else found.read(),
                kind.origin,
                separator=found.header and found.separator,
                tabular=bool(found.header),
            )
    return None


def _belongs_to_set(found: Located, kind: SetFile, load: Load) -> bool:
    """Whether a file that looks like a set's is no table of the user's own."""
    name = PurePath(found.file.name).name.lower()
    is_known_alone = kind.alone is not None and bool(re.search(kind.alone, name))
    if found.resaved and found.header:
        names = set(map(simplify, cells.split(found.header[1], found.separator)))
        if any(theirs and simplify(theirs) in names for theirs in load.columns.chosen.values()):
            return False
        is_known_alone = bool(kind.marks)
    listens = (one for one in _FILES if one.table == "listens" and one.alone is not None)
    has_listens = (one.find(load) for one in listens if one.origin == kind.origin)
    return bool(re.search(kind.name, name) and (is_known_alone or any(has_listens)))


def _name_tags(frames: Frames, load: Load) -> Frames:
    names, artists = _TAG_NAMES.find(load), _HETREC_ARTISTS.find(load) or _HETREC_PLAYS.find(load)
    if not (names and artists):
        raise UnusableFileError("HetRec's taggings must be loaded with tags.dat and artists.dat.")
    latin = replace(names, file=replace(names.file, encoding="latin-1"))
    tags = pl.concat(latin.read()).drop_nulls("id").unique("id", keep="first")
    known = pl.concat(artists.read())["artist_id"]
    return add_columns(
        frames,
        tag=pl.col("tag").replace_strict(tags["id"], tags["tag"], default=None),
        skip=flag(~pl.col("artist_id").is_in(known.implode()), "unknown artist"),
    )


def _mend_360k(frames: Frames, load: Load) -> Frames:
    artist = pl.col("artist")
    # The original has bare quotes. A re-saved copy encloses those names and doubles theirs.
    is_enclosed = artist.str.contains('""', literal=True)
    return add_columns(
        frames,
        artist=pl.when(is_enclosed).then(cells.unquote(artist)).otherwise(artist),
        # Some rows of the original have a date in place of the user.
        fault=pl.coalesce("fault", flag(~pl.col("user").str.contains(SHA1), BROKEN)),
    )


def _blank_nulls(frames: Frames, load: Load) -> Frames:
    cell = pl.col(pl.String)
    return (
        frame.with_columns(pl.when(cell.str.strip_chars() != "NULL").then(cell)) for frame in frames
    )


def _name_countries(frames: Frames, load: Load) -> Frames:
    number = pl.col("country").str.strip_chars().cast(pl.Float64, strict=False)  # 7, or 7.0
    mapping = _COUNTRY_NAMES.find(load)
    names = dict(pl.concat(mapping.read()).select(number, "name").rows()) if mapping else {}
    return add_columns(
        frames, country=number.replace_strict(names, default=None, return_dtype=pl.String)
    )


_HETREC_PLAYS = SetFile("hetrec", "listens", "user artist_id plays", "userid artistid weight")
_HETREC_ARTISTS = SetFile("hetrec", "artists", "artist_id artist", "id name url pictureurl")
_TAG_NAMES = SetFile("hetrec", None, "id tag", "tagid tagvalue")
_TAGGINGS = SetFile(
    "hetrec",
    "tags",
    "user artist_id tag",
    "userid artistid tagid day month year",
    finish=_name_tags,
)
_TIMED_TAGGINGS = replace(_TAGGINGS, header="userid artistid tagid timestamp")
_COUNTRY_NAMES = SetFile("musicmicro", None, "country name", "country-id country")
_MMTD_NAMES = r"^(?:artists|track)\.txt"
_TWEETS = "- - user artist_id song_id time - longitude latitude"

# The first that fits a file reads it.
_FILES = (
    _HETREC_PLAYS,
    _HETREC_ARTISTS,
    _TAG_NAMES,
    _TAGGINGS,
    _TIMED_TAGGINGS,
    SetFile("hetrec", "friendships", "user friend", "userid friendid"),
    SetFile(
        "lastfm-360k",
        "listens",
        "user artist_mbid artist plays",
        rows=rf"{SHA1}\t(?:{MBID})?\t[^\t]*\t[^\t]*\t?",
        finish=_mend_360k,
    ),
    SetFile(
        "lastfm-360k",
        "homes",
        "user - - country -",
        rows=rf"{SHA1}\t[mf]?\t[-\d.]*\t[^\t]*\t[^\t]*",
        quoted=True,
    ),
    SetFile(
        "lastfm-1k",
        "listens",
        "user time artist_mbid artist song_mbid song",
        rows=rf"[^\t]+\t\d{{4}}-\d\d-\d\dT[\d:]+Z(?:\t(?:{MBID})?\t[^\t]*){{2}}\t?",
    ),
    SetFile("lastfm-1k", "homes", "user - - country", "#id gender age country registered"),
    SetFile(
        "mmtd",
        "listens",
        f"{_TWEETS} artist artist_mbid song country state",  # these five are in the joined file
        "tweet_id tweet_tweetid tweet_userid tweet_artistid tweet_trackid tweet_datetime "
        "tweet_weekday tweet_longitude tweet_latitude "
        "artist_name artist_mbid track_title country state",
        marks="tweet_userid tweet_artistid",
        finish=_blank_nulls,
    ),
    SetFile(
        "mmtd",
        "listens",
        _TWEETS,
        rows=r"(?:\d+\t){5}\d{4}-\d\d-\d\d[^\t]*(?:\t[^\t]*){3}\t?",
        finish=_blank_nulls,
    ),
    SetFile(
        "mmtd",
        "artists",
        "artist_id artist_mbid artist",
        "artist_id artist_mbid artist_name",
        rows=rf"\d+\t(?:{MBID}|NULL)?\t[^\t]+",
        alone=_MMTD_NAMES,
    ),
    SetFile(
        "mmtd",
        "songs",
        "song_id song artist_id",
        "track_id track_title track_artistid",
        rows=r"\d+\t[^\t]+\t\d+\s*",
        alone=_MMTD_NAMES,
    ),
    SetFile(
        "musicmicro",
        "listens",
        "user longitude latitude country artist_id song_id",
        "user-id longitude latitude country-id artist-id track-id",
        marks="twitter-id user-id longitude latitude country-id artist-id track-id",
        finish=_name_countries,
    ),
    SetFile("musicmicro", "artists", "artist_id artist", "artist-id artist"),
    SetFile("musicmicro", "songs", "song_id song", "track-id track"),
    SetFile("musicmicro", None, "id name", "city-id city"),
    _COUNTRY_NAMES,
    SetFile("lfm-2b", "listens", "user song_id - time", "user_id track_id album_id timestamp"),
    SetFile("lfm-2b", "listens", "user song_id plays", "user_id track_id count", alone=None),
    SetFile("lfm-2b", "homes", "user country", "user_id country age gender creation_time"),
    SetFile("lfm-2b", "artists", "artist_id artist", "artist_id artist", alone=None),
    SetFile("lfm-2b", "artists", "artist_id artist", "artist_id artist_name", alone=None),
    SetFile("lfm-2b", "songs", "song_id artist song", "track_id artist track", alone=None),
    SetFile(
        "lfm-2b", "songs", "song_id artist song", "track_id artist_name track_name", alone=None
    ),
    SetFile("lfm-1b", "listens", "user artist_id - song_id time", rows=r"(?:\d+\t){4}1\d{9}"),
    SetFile(
        "lfm-1b",
        "homes",
        "user country",
        "user_id country age gender playcount registered_unixtime",
    ),
    # Only their names tell the tracks from the albums, and the artists from the genres.
    SetFile(
        "lfm-1b",
        "artists",
        "artist_id artist",
        rows=r"\d+\t[^\t]+",
        name=r"artists?\.",
        alone="lfm-1b",
    ),
    SetFile(
        "lfm-1b",
        "songs",
        "song_id song artist_id",
        rows=r"\d+\t[^\t]+\t\d+",
        name=r"tracks\.",
        alone="lfm-1b",
    ),
)
