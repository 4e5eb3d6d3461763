"""What readers hand on: checked rows, with ids and names still as the files gave them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from graphrec.data.tables import PLACE, Count, Id, Listening, Text

UserCase = Literal["merge", "keep"]

CREDIT_SEPARATOR = "\x1f"
_ITEM = dict.fromkeys(["artist_id", "artist", "artist_mbid", "song_id", "song"], Id)
# A part holds only the columns that its file has: a column of nulls costs memory too.
COLUMNS: dict[str, dict[str, pl.DataType]] = {
    # Each row has a user and an artist or a song, by id, by name or both. A row that states no
    # count has no `plays`, or null.
    "listens": {
        "user": Id,
        **_ITEM,
        "plays": Count,
        "time": Count,  # Unix seconds, UTC
        "date_only": pl.Boolean(),  # the file gave no clock, so `time` is that day's midnight
        **PLACE,
        "song_mbid": Id,  # of the recording
        "album": Id,
        # All the artists, joined by `CREDIT_SEPARATOR`, if the source does not say which one leads.
        "credit": Id,
        "seconds": Count,  # how long it was played
        "began": Count,  # its start, if the source states that apart from `time`
        "utc_offset": Count,  # seconds that a given zone took off a local clock to make `time`
        "zone_unknown": pl.Boolean(),  # a local clock was taken for UTC, as no zone was given
        "skipped": pl.Boolean(),  # it was cut short, and is no play
        "has_seconds": pl.Boolean(),  # its source's times do, where the file cannot show that
        "source": Id,  # only while a member's download is read: the part that the row goes to
        # Only in ListenBrainz dumps:
        "submission": pl.UInt64(),  # equal for one listen in both forms, whatever its names
        "joint": pl.Boolean(),  # `artist` is the whole credit of several artists
        "lead_mbid": Id,  # the first of the artists' MBIDs that a client sent
    },
    # When plays of private sessions ran. One that was paused began as early as `earliest`.
    # Their names serve to find them in other exports during this load, and are never stored.
    "private_spans": {
        "user": Id,
        **dict.fromkeys(["earliest", "start", "end"], Count),
        **dict.fromkeys(["artist_name", "song_name"], Text),
    },
    "friendships": {"user": Id, "friend": Id},
    "homes": {"user": Id, **PLACE},
    "tags": {"user": Id, "artist_id": Id, "artist": Id, "tag": Id, "count": Count},
    # `item` is the id of an artist or a song, whichever is scored. One of `score` and `rank`.
    "predictions": {
        "user": Id,
        **_ITEM,
        "item": Id,
        "score": pl.Float64(),
        "rank": pl.Float64(),
        "fold": Id,
        "fallback": Id,
    },
    # Catalogues put names to ids.
    "artists": {"artist_id": Id, "artist": Id, "artist_mbid": Id},
    "songs": {"song_id": Id, "song": Id, "artist_id": Id, "artist": Id},
}


@dataclass(frozen=True)
class Part:
    """The usable rows of one file or frame."""

    table: str  # a key of COLUMNS
    rows: pl.DataFrame
    file: str
    # The kind of export: "spotify-extended", "spotify-account", "listenbrainz", "lastfm",
    # "maloja", "rockbox", "apple", "youtube", "deezer", "pano", "koito", "itunes", "table", or
    # the research set's name.
    source: str
    # The research set whose ids these are: "hetrec", "taste-profile", "lastfm-360k", ...
    origin: str | None = None


@dataclass(frozen=True)
class BadRow:
    """Where a row that was skipped is, and why it is bad."""

    file: str
    line: int  # from 1
    reason: str
    unit: str = "line"  # what `line` counts: "row" in Parquet and frames, "record" in JSON

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}: {self.reason}"


@dataclass
class Batch:
    """The rows of one load, and an account of those left out."""

    parts: list[Part] = field(default_factory=list)
    backups: list[Listening] = field(default_factory=list)  # folders written by `export`
    read: int = 0  # the rows of all parts and backups and those skipped, but no private spans
    skipped: Counter[str] = field(default_factory=Counter)
    bad_rows: list[BadRow] = field(default_factory=list)  # the first few for each file and reason
    user_case: UserCase | None = "keep"  # for names that differ only in case; None refuses them
    from_member: bool = False  # sent to a server, and not chosen by the operator

    def add(self, other: "Batch") -> None:
        """Take in the parts and counts of another batch."""
        self.parts += other.parts
        self.backups += other.backups
        self.read += other.read
        self.skipped.update(other.skipped)
        self.bad_rows += other.bad_rows
