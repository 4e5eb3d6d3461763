"""The graph's labels, edge types and properties, with Ladybug's names for their types."""

from dataclasses import dataclass, field, replace
from zlib import crc32

from graphrec.data.vocabulary import Level

FORMAT = 2
_PAGES = 32


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The nodes of one label, as a table with a column for each property."""

    name: str
    columns: dict[str, str]  # the first is the key

    @property
    def key(self) -> str:
        """The property that identifies a node."""
        return next(iter(self.columns))

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row."""
        return [self.key]

    @property
    def blanks(self) -> dict[str, str]:
        """What fills the blanks of a query about this table."""
        return {"Label": self.name, "key": self.key}


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """The edges of one type between two labels, as a table."""

    name: str
    source: NodeTable
    target: NodeTable
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row."""
        return ["source", "target"]

    @property
    def columns(self) -> dict[str, str]:
        """The keys of both ends, and then the properties."""
        return {"source": "STRING", "target": "STRING", **self.properties}

    @property
    def blanks(self) -> dict[str, str]:
        """What fills the blanks of a query about this table. `key` is the target's."""
        ends = {"From": self.source.name, "To": self.target.name}
        return {"TYPE": self.name, "key": self.target.key, **ends}


GraphTable = NodeTable | EdgeTable

USER = NodeTable(
    "User",
    {
        "id": "STRING",
        "origin": "STRING",
        "latitude": "DOUBLE",
        "longitude": "DOUBLE",
        "country": "STRING",
        "state": "STRING",
        "mixture": "DOUBLE[]",
        "changed": "INT64",  # the revision that last changed their listens or places
    },
)
ARTIST = NodeTable(
    "Artist",
    {"id": "STRING", "name": "STRING", "mbid": "STRING", "origin": "STRING", "listeners": "INT64"},
)
SONG = NodeTable(
    "Song",
    {"id": "STRING", "title": "STRING", "mbid": "STRING", "origin": "STRING", "listeners": "INT64"},
)
LOCATION = NodeTable("Location", {"id": "STRING", "name": "STRING", "level": "STRING"})
TAG = NodeTable("Tag", {"name": "STRING"})
# Single listens and the other tables that no traversal needs, as Parquet.
LEDGER = NodeTable("GraphRecLedger", {"id": "STRING", "data": "BLOB"})
# The models' named arrays, as .npy in pieces that may be packed.
ARRAYS = NodeTable("GraphRecArray", {"id": "STRING", "data": "BLOB"})
MARKER = NodeTable(
    "GraphRec",
    {
        "id": "STRING",
        "format": "INT64",
        "state": "STRING",
        "builds": "INT64[]",  # those in service, for queries that people write
        "busy": "BOOLEAN",
        "unfinished": "STRING",
        "debris": "BOOLEAN",
    },
)

PLAY_TIMES = {"first_played": "INT64", "last_played": "INT64"}  # Unix seconds, null if unknown
LISTENED_TO = EdgeTable("LISTENED_TO", USER, ARTIST, {"plays": "INT64", **PLAY_TIMES})
PLAYED = EdgeTable("PLAYED", USER, SONG, {"plays": "INT64", **PLAY_TIMES})
SKIPPED = EdgeTable("SKIPPED", USER, ARTIST, {"skips": "INT64"})
BY = EdgeTable("BY", SONG, ARTIST)
FRIEND = EdgeTable("FRIEND", USER, USER)
LISTENED_IN = EdgeTable("LISTENED_IN", USER, LOCATION, {"plays": "INT64"})
IN = EdgeTable("IN", LOCATION, LOCATION)
TAGGED = EdgeTable("TAGGED", ARTIST, TAG, {"count": "INT64"})
# By the names of their tables in memory.
MARKS = {
    "hides": EdgeTable("HIDES", USER, ARTIST),
    "song_hides": EdgeTable("HIDES", USER, SONG),
    "loves": EdgeTable("LOVES", USER, ARTIST),
    "song_loves": EdgeTable("LOVES", USER, SONG),
}
_SIMILARITY = {
    "model": "STRING",
    "level": "STRING",
    "build": "INT64",
    "score": "DOUBLE",
    "rank": "INT64",
}
SIMILAR = {nodes: EdgeTable("SIMILAR", nodes, nodes, _SIMILARITY) for nodes in (USER, ARTIST, SONG)}

PUBLIC_NODES = (USER, ARTIST, SONG, LOCATION, TAG)
NODES = (*PUBLIC_NODES, LEDGER, ARRAYS, MARKER)
EDGES = (LISTENED_TO, PLAYED, BY, FRIEND, LISTENED_IN, IN, TAGGED, *MARKS.values(), SKIPPED)
_SECOND_OF_A_TYPE = MARKS["song_hides"], MARKS["song_loves"]
_TABLES: tuple[GraphTable, ...] = (*NODES, *EDGES)
TABLES = {table.name + "/Song" * (table in _SECOND_OF_A_TYPE): table for table in _TABLES}

HEARD: dict[Level, EdgeTable] = {"artist": LISTENED_TO, "song": PLAYED}
NAME = {USER: "id", ARTIST: "name", SONG: "title", LOCATION: "name"}

_NEW_IN_FORMAT_2 = {SONG: {"mbid"}, LISTENED_TO: set(PLAY_TIMES), PLAYED: set(PLAY_TIMES)}


def has_column(version: int, table: GraphTable, column: str) -> bool:
    """Whether a graph of this format has the column."""
    return version > 1 or column not in _NEW_IN_FORMAT_2.get(table, ())


def page_of(user: str) -> str:
    """The page of the ledger that holds a user's single listens."""
    return f"listens/{crc32(user.encode()) % _PAGES}"


def without_times(heard: EdgeTable) -> EdgeTable:
    """A table of plays with its counts alone, which is quicker to read."""
    return replace(heard, properties={"plays": "INT64"})


def blanks_of(level: Level) -> dict[str, str]:
    """What fills the blanks of a query about plays of artists, or of songs."""
    heard = HEARD[level]
    return {"HEARD": heard.name, "Item": heard.target.name, "name": NAME[heard.target]}
