"""The tables in memory: everything that a graph knows, before any model."""

from dataclasses import dataclass, field, fields, replace
from functools import cache
from io import BytesIO
from typing import Any, Self

import polars as pl

from graphrec.data.vocabulary import Level

# Four bytes a cell. All categoricals share one dictionary, so cast to String before saving one.
Id = pl.Categorical()
Text, Count, Degrees, Flag = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean()
Bytes = pl.Binary()  # a file's name need not be valid text

PLACE: dict[str, pl.DataType] = {
    "latitude": Degrees,
    "longitude": Degrees,
    "country": Id,  # ISO 3166-1 alpha-2
    "state": Id,  # its name; it means nothing without the country
}
# How one source timed a listen. Times are Unix seconds.
TIMING: dict[str, pl.DataType] = {
    "time": Count,  # as the source stamps it: for Spotify, the end
    "seconds": pl.Int32(),  # how long it was played
    "began": Count,  # its start, if the source states that apart from `time`
    "utc_offset": pl.Int32(),  # of the zone in which a local clock was read, if one was given
}
# What one source says of a listen.
REPORT: dict[str, pl.DataType] = {
    **TIMING,
    "source": Id,
    "album": Id,
    "has_seconds": pl.Boolean(),  # its file's times do. Format 1 did not record this.
    "zone_unknown": pl.Boolean(),  # its time states no zone, and none was given
    "credit": Id,  # its artists, if it names several in no telling order: see `merging.guesses`
    "recredited": pl.Boolean(),  # its own credit gave way to another source's
}
Duplicates = pl.List(pl.Struct({name: Text if of == Id else of for name, of in REPORT.items()}))
_OFFER: dict[str, pl.DataType] = {"playlist": Id, "week": pl.Date(), "rank": Count}
SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    # `origin` is the research set that gave the id, if one did. A user's place is their home.
    "users": {"id": Id, "origin": Text, **PLACE},
    "artists": {"id": Id, "name": Text, "mbid": Text, "origin": Text},
    "songs": {"id": Id, "title": Text, "artist": Id, "origin": Text, "mbid": Text},
    # Totals, one row a pair. An artist's plays include those of their songs.
    "artist_plays": {"user": Id, "artist": Id, "plays": Count},
    "song_plays": {"user": Id, "song": Id, "plays": Count},
    # The part of those totals that has a time (Unix seconds) or a place. A row with neither stands
    # for an undated count that the pair's listens or songs have reached: see `merging.totals`.
    "listens": {
        "user": Id,
        "artist": Id,
        "song": Id,
        "plays": Count,
        **REPORT,
        **PLACE,
        "duplicates": Duplicates,  # the other reports of the same listen
    },
    # Plays that were cut short, once for each source. `title` is a checksum: a skip makes no song.
    "skips": {"user": Id, "artist": Id, "title": Count, **TIMING, "source": Id},
    # Once a pair, the lower id first.
    "friendships": {"user": Id, "friend": Id},
    # `user` is null where the file does not say who tagged.
    "taggings": {"user": Id, "artist": Id, "tag": Id, "count": Count},
    "hides": {"user": Id, "artist": Id},
    "song_hides": {"user": Id, "song": Id},
    "loves": {"user": Id, "artist": Id},
    "song_loves": {"user": Id, "song": Id},
    # The id, name and MBID of an artist who was merged into `artist`.
    "aliases": {"id": Id, "name": Text, "mbid": Text, "artist": Id},
    # Who supplied an artist's MBID or further name: see `merging.spellings`.
    "spellings": {"user": Id, "artist": Id, "key": Id, "is_mbid": Flag, "trusted": Flag},
    # The same for a song's MBID or further title: see `merging.recordings`.
    "recordings": {"user": Id, "song": Id, "name": Id, "mbid": Id, "trusted": Flag},
    # A user's own way to write the name of an artist, or else the title of a song.
    "variants": {"user": Id, "artist": Id, "song": Id, "name": Id},
    # The files whose counts were loaded for a user. Later totals replaced a `superseded` one, and
    # a larger count with no date was taken to include the dated rows of an `absorbed` one.
    "count_files": {
        "user": Id,
        "digest": Id,
        "file_key": Id,
        "sample": Text,
        "superseded": pl.Boolean(),
        "absorbed": pl.Boolean(),
    },
    # The users who have listens with a `credit`. Anybody's load may show who leads it.
    "guessers": {"user": Id},
    # The accounts that were pulled, in lower case, and how far: see `pulls.history.Pulled`.
    # Also who a user is in the dumps: see `merging.twins`.
    "pulls": {"user": Id, "service": Id, "account": Id, "oldest": Count, "newest": Count},
    # When plays of private sessions ran. One that was paused began as early as `earliest`.
    "private_spans": {"user": Id, "earliest": Count, "start": Count, "end": Count},
    # A row for each member. The inbox has the ones in force, and these outlast it in a backup.
    "settings": {"user": Id, "sharing": Text, "beta": pl.Float64(), "discover": pl.Float64()},
    # Hashes of forgotten users, their accounts and ended friendships: see `merging.tombstones`.
    "tombstones": {"key": Text, "owner": Text},
    # Each source's report of a listen that its user deleted. `digest` is a hash of its title.
    "deletions": {"user": Id, "digest": Id, **TIMING, "source": Id, "has_seconds": Flag},
    # The songs that were offered, once for each of a playlist's users. `week` is a Monday.
    "playlists": {"user": Id, **_OFFER, "song": Id, "score": pl.Float64(), "fallback": Flag},
    # Why. What a reason names is in the column of its kind, or else in `key` and `name`.
    "reasons": {
        **_OFFER,
        "order": Count,
        **dict.fromkeys(("kind", "friend", "artist", "song", "tag", "key", "name"), Id),
        "contribution": pl.Float64(),
    },
    # The library: a row for each audio file, and each song of a server. See `merging.library`.
    "tracks": {
        "source": Bytes,  # the folder's path, or the server's address
        "location": Bytes,  # the file's path, or the song's id on the server
        "stamp": Count,  # changes when the file does
        "fault": Text,  # why it is of no use. It then has no tags.
        "credit": Text,  # the artists, as tagged
        "lead": Text,
        "lead_mbid": Text,
        "title": Text,
        "album": Text,
        "seconds": Count,
        "mbid": Text,  # of the recording
        "genres": Text,  # joined by semicolons
        "artist": Id,
        "song": Id,
        "own_artist": Flag,  # nothing but the library brought it
        "own_song": Flag,
    },
    # The folders that a scan went through, to tell an unmounted one from an emptied one.
    "folders": {"source": Bytes, "location": Bytes, "inode": pl.UInt64(), "is_mount": Flag},
    # How many of an artist's albums in the library have each genre.
    "genres": {"artist": Id, "tag": Id, "count": Count},
}
# What users hide and love, and at which level. Format 1 has only the first.
MARKS: dict[str, Level] = {
    "hides": "artist",
    "song_hides": "song",
    "loves": "artist",
    "song_loves": "song",
}
LIBRARY = ("tracks", "folders", "genres")
# Format 1 has none of them, and no model reads any but the genres.
PROVENANCE = (
    *LIBRARY,
    "skips",
    "spellings",
    "recordings",
    "variants",
    "count_files",
    "guessers",
    "pulls",
    "private_spans",
    "settings",
    "tombstones",
    "deletions",
    "playlists",
    "reasons",
)


def table(name: str, rows: Any = None) -> pl.DataFrame:
    """`rows` (anything that makes a DataFrame) in the table's schema; absent columns are null."""
    if not isinstance(rows, pl.DataFrame | None):
        rows = pl.DataFrame(rows, infer_schema_length=None)
    if rows is None or rows.is_empty():
        return pl.DataFrame.deserialize(BytesIO(_serialize_empty(name)))
    given = set(rows.columns)
    return rows.select(
        (pl.col(column) if column in given else pl.lit(None)).cast(dtype).alias(column)
        for column, dtype in SCHEMAS[name].items()
    )


@cache
def _serialize_empty(name: str) -> bytes:
    # A load makes many empty tables. A kept frame would keep every id in the shared dictionary.
    return pl.DataFrame(schema=SCHEMAS[name]).serialize()


@dataclass(frozen=True, eq=False)
class Listening:
    """A graph's users, music and listens, as Polars tables with the columns of `SCHEMAS`.

    Rows are in no set order. Every id in a table is in `users`, `artists` or `songs`.
    """

    users: pl.DataFrame = field(default_factory=lambda: table("users"))
    artists: pl.DataFrame = field(default_factory=lambda: table("artists"))
    songs: pl.DataFrame = field(default_factory=lambda: table("songs"))
    artist_plays: pl.DataFrame = field(default_factory=lambda: table("artist_plays"))
    song_plays: pl.DataFrame = field(default_factory=lambda: table("song_plays"))
    listens: pl.DataFrame = field(default_factory=lambda: table("listens"))
    skips: pl.DataFrame = field(default_factory=lambda: table("skips"))
    friendships: pl.DataFrame = field(default_factory=lambda: table("friendships"))
    taggings: pl.DataFrame = field(default_factory=lambda: table("taggings"))
    hides: pl.DataFrame = field(default_factory=lambda: table("hides"))
    song_hides: pl.DataFrame = field(default_factory=lambda: table("song_hides"))
    loves: pl.DataFrame = field(default_factory=lambda: table("loves"))
    song_loves: pl.DataFrame = field(default_factory=lambda: table("song_loves"))
    aliases: pl.DataFrame = field(default_factory=lambda: table("aliases"))
    spellings: pl.DataFrame = field(default_factory=lambda: table("spellings"))
    recordings: pl.DataFrame = field(default_factory=lambda: table("recordings"))
    variants: pl.DataFrame = field(default_factory=lambda: table("variants"))
    count_files: pl.DataFrame = field(default_factory=lambda: table("count_files"))
    guessers: pl.DataFrame = field(default_factory=lambda: table("guessers"))
    pulls: pl.DataFrame = field(default_factory=lambda: table("pulls"))
    private_spans: pl.DataFrame = field(default_factory=lambda: table("private_spans"))
    settings: pl.DataFrame = field(default_factory=lambda: table("settings"))
    tombstones: pl.DataFrame = field(default_factory=lambda: table("tombstones"))
    deletions: pl.DataFrame = field(default_factory=lambda: table("deletions"))
    playlists: pl.DataFrame = field(default_factory=lambda: table("playlists"))
    reasons: pl.DataFrame = field(default_factory=lambda: table("reasons"))
    tracks: pl.DataFrame = field(default_factory=lambda: table("tracks"))
    folders: pl.DataFrame = field(default_factory=lambda: table("folders"))
    genres: pl.DataFrame = field(default_factory=lambda: table("genres"))

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table, by its name."""
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def count_rows(self) -> int:
        """Those of all tables together."""
        return sum(rows.height for rows in self.tables().values())

    def plays(self, level: Level) -> pl.DataFrame:
        """The totals at one level, as columns `user`, `item` and `plays`."""
        return getattr(self, f"{level}_plays").rename({level: "item"})

    def tags(self) -> pl.DataFrame:
        """`taggings`, with the library's genres as tags that nobody in particular gave."""
        return pl.concat([self.taggings, table("taggings", self.genres)])

    def default_level(self) -> Level:
        """The artist level, unless only songs have plays."""
        return "song" if self.artist_plays.is_empty() and self.song_plays.height else "artist"

    def replace(self, **tables: pl.DataFrame) -> Self:
        """A copy with these tables in place of its own."""
        return replace(self, **tables)

    def equals(self, other: Self) -> bool:
        """Whether both have the same rows in every table, in any order."""
        theirs = other.tables()
        return all(
            mine.equals(theirs[name])
            or mine.sort(mine.columns).equals(theirs[name].sort(mine.columns))
            for name, mine in self.tables().items()
        )
