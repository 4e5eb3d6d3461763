"""From the tags of a file or of a server's song to a row of `tracks`."""

import errno
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
from tinytag import TinyTag, TinyTagException, UnsupportedFormatError

from graphrec.data.names import MBID, NIL_MBID, lead_artist
from graphrec.data.tables import SCHEMAS
from graphrec.ingest.merging.credits import find_placeholders
from graphrec.ingest.readers import limits
from graphrec.ingest.readers.reading import DAY

UNREADABLE, UNSUPPORTED = "unreadable", "format not supported"
UNTAGGED, TOO_LONG = "no artist or title", f"text over {limits.TEXT_CHARACTERS} characters"

_MBID = re.compile(MBID, re.IGNORECASE)
_MOST_NAMES = 50  # in one credit
_GENRE_END = re.compile(r"[\0;,|\\]|(?<!\bsinger)(?<!\bsinger )/")
_GENRE_NUMBERS = re.compile(r"^(?:\((?:\d{1,3}|rx|cr)\))+|^\d+$")  # that tinytag did not name
_NO_GENRES = {"", "other", "unknown", "[unknown]", "<unknown>", "unknown genre", "genre", "none"}
_NAMES = "credit", "lead", "title"


class Tags(NamedTuple):
    """What is kept of one track. One with a `fault` has nothing else."""

    fault: str | None = None
    credit: str | None = None
    lead: str | None = None
    lead_mbid: str | None = None
    title: str | None = None
    album: str | None = None
    seconds: float | None = None
    mbid: str | None = None  # any text that holds it
    genres: str | None = None


def read_tags(path: bytes) -> Tags:
    """The tags of an audio file. Raises `OSError` if the fault lies with the disk or the rights."""
    try:
        tag = TinyTag.get(path)
    except TinyTagException as error:
        _raise_disk_fault(error)
        return _read_misnamed(path, UNSUPPORTED if type(error) is UnsupportedFormatError else None)
    if tag.title:
        return _select(tag)
    return _read_misnamed(path, UNTAGGED if tag.duration or tag.artist else None)


def _read_misnamed(path: bytes, fault: str | None) -> Tags:
    """Go by the file's first bytes, since its name may be that of another format."""
    try:
        with Path(os.fsdecode(path)).open("rb") as file:
            if (tag := TinyTag.get(file_obj=file)).title:
                return _select(tag)
    except TinyTagException as error:
        _raise_disk_fault(error)
    return Tags(fault or UNREADABLE)


def _raise_disk_fault(error: TinyTagException) -> None:
    cause = error.__cause__
    if isinstance(cause, OSError) and cause.errno != errno.EINVAL:  # a seek to a nonsense offset
        raise cause


def _select(tag: TinyTag) -> Tags:
    other = tag.other
    names = (tag.artist or tag.albumartist or "", *other.get("artist", ()))
    mbids = other.get("musicbrainz artist id") or other.get("musicbrainz_artistid") or ()
    recording = (
        other.get("musicbrainz_trackid")
        or other.get("musicbrainz track id")
        or [text for text in other.get("ufid", ()) if "musicbrainz.org" in text]
    )
    genres = tag.genre or "", *other.get("genre", ())
    return Tags(
        None,
        *split_credit(names, tuple(mbids)),
        tag.title,
        tag.album,
        tag.duration,
        recording[0] if recording else None,
        split_genres(genres),
    )


@lru_cache(maxsize=1024)
def split_credit(values: tuple[str, ...], mbids: tuple[str, ...]) -> tuple[str, str, str | None]:
    """The whole credit, the lead artist and their MBID, from all values of the artist tags.

    Taggers write the credit, and beside it each artist alone and each one's MBID.
    """
    keys = [found[0].lower() for text in mbids for found in _MBID.finditer(text)]
    text = "\0".join(values)
    text = text if len(keys) == 1 else text.replace(";", "\0")
    names = [name.strip() for name in text.split("\0") if name.strip()][:_MOST_NAMES]
    if not names:
        return "", "", None
    if len(keys) > 1:  # ID3v2.3 joins values with a slash, which may also be part of a name
        split = ([part.strip() for part in name.split("/")] for name in names)
        names += next((parts for parts in split if len(parts) == len(keys)), [])
    # A value that contains two others is a whole credit, and the rest are single artists.
    held = {name: sum(other in name for other in set(names) - {name}) for name in names}
    alone = [name for name in held if held[name] < 2]
    credit = next((name for name in held if held[name] >= min(2, len(held) - 1)), "; ".join(alone))
    # With several MBIDs, the first is the lead's only if the credit could be taken apart.
    is_split = len(keys) == 1 or len(alone) > 1 or lead_artist(alone[0]) != alone[0]
    return credit, alone[0], keys[0] if keys and is_split else None


@lru_cache(maxsize=1024)
def split_genres(values: tuple[str, ...]) -> str | None:
    """The genres in these tags, in lower case and joined by semicolons."""
    parts = (part.strip() for value in values for part in _GENRE_END.split(value.lower()))
    names = (" ".join(_GENRE_NUMBERS.sub("", part).split()).removeprefix("& ") for part in parts)
    fit = (name for name in names if name.isprintable() and len(name) <= limits.TEXT_CHARACTERS)
    return ";".join(sorted(set(fit) - _NO_GENRES)) or None


def to_frame(rows: Sequence[Tags]) -> pl.DataFrame:
    """The rows as columns of `tracks`, cleaned. Those that name no song get a `fault`."""
    schema = {name: SCHEMAS["tracks"][name] for name in Tags._fields} | {"seconds": pl.Float64()}
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    frame = pl.DataFrame(dict(zip(schema, columns, strict=True)), schema)
    texts, seconds = pl.col(*_NAMES, "album"), pl.col("seconds")
    frame = frame.with_columns(
        texts.str.replace_all(r"\p{Cc}+", " ").str.strip_chars().str.strip_chars("\ufeff"),
        pl.when(seconds.is_between(0, DAY, "right")).then(seconds.round().clip(1)).cast(pl.Int64),
        pl.col("mbid").str.to_lowercase().str.extract(MBID, 0).replace(NIL_MBID, None),
    )
    frame = frame.with_columns(pl.when(texts != "").then(texts))
    is_nobody = pl.col("lead").is_in(find_placeholders(frame["lead"]).implode())
    fault = (
        pl.when(pl.any_horizontal(pl.col(_NAMES).is_null(), is_nobody))
        .then(pl.lit(UNTAGGED))
        .when(pl.any_horizontal(pl.col("lead", "title").str.len_chars() > limits.TEXT_CHARACTERS))
        .then(pl.lit(TOO_LONG))
    )
    frame = frame.with_columns(pl.col("fault").fill_null(fault))
    tags = pl.exclude("fault")
    frame = frame.with_columns(pl.col("credit", "album").str.head(limits.TEXT_CHARACTERS))
    return frame.with_columns(pl.when(pl.col("fault").is_null()).then(tags))
