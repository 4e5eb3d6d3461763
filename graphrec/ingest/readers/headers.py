"""Matching a table's column names to ours, and telling from them what the table holds."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from graphrec.errors import SettingError
from graphrec.ingest.readers import cells
from graphrec.ingest.readers.text import Head

# Compared without case, spaces or punctuation. Where a file has several, the earliest wins.
ALIASES = {
    "user": "user userid username listener listenerid user1 usera",
    "friend": "friend friendid friendname user2 userb",
    "artist": "artist artistname band",
    "artist_id": "artistid",
    "artist_mbid": "artistmbid",
    "song": "song songname songtitle track trackname tracktitle title",
    "song_id": "songid trackid",
    "plays": "plays playcount count listens listencount scrobbles weight",
    "time": "time timestamp uts datetime listenedat playedat ts utctime",
    "date": "date",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "country": "country countrycode countryname",
    "state": "state province",
    "tag": "tag tagname tagvalue",
    "count": "count tagcount weight",
}
SEPARATORS = ",;\t|"
_ITEMS = {"artist", "artist_id", "song", "song_id"}


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def column_choices(columns: Mapping[str, str]) -> dict[str, str]:
    """`--column` as our name -> the file's header, whichever way round it was given."""
    ours = {plain(name): name for name in ALIASES}
    aliases = {alias: name for name, words in ALIASES.items() for alias in words.split()}
    chosen = {}
    for left, right in columns.items():
        if plain(left) in ours:
            chosen[ours[plain(left)]] = right
        elif plain(right) in ours:
            chosen[ours[plain(right)]] = left
        elif plain(left) in aliases:
            chosen[aliases[plain(left)]] = right
        else:
            raise SettingError(f"--column {left}={right} names none of: {', '.join(ALIASES)}.")
    return chosen


def match(header: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The position of each of our columns that the header has."""
    names = [plain(name) or name for name in header]
    wanted = {ours: plain(theirs) or theirs for ours, theirs in chosen.items()}
    found = {ours: names.index(theirs) for ours, theirs in wanted.items() if theirs in names}
    taken = set(found.values())
    free = {name: at for at, name in reversed(list(enumerate(names))) if at not in taken}
    for ours, aliases in ALIASES.items():
        positions = [free[alias] for alias in aliases.split() if alias in free]
        if positions and ours not in found:
            found[ours] = positions[0]
    return found


def table_of(found: Mapping[str, int], has_owner: bool) -> str | None:
    """Which table has these columns, if any does."""
    names: Collection[str] = found.keys()
    counted = "plays" in names and found["plays"] != found.get("count")
    heard = counted or not {"time", "song", "song_id"}.isdisjoint(names)
    if _ITEMS.isdisjoint(names):
        if "friend" in names:
            return "friendships"
        placed = "country" in names or "latitude" in names or "longitude" in names
        return "homes" if placed and "plays" not in names and not heard else None
    if "tag" in names and not heard:
        return "tags"
    if not has_owner and set(names) <= _ITEMS | {"artist_mbid"}:
        for table, level in (("songs", "song"), ("artists", "artist")):
            if level in names and f"{level}_id" in names:
                return table
    return "listens"


@dataclass(frozen=True)
class Header:
    line: tuple[int, str]
    separator: str
    names: list[str]
    found: dict[str, int]


def find(head: Head, chosen: Mapping[str, str]) -> Header | None:
    """The early line that names most of our columns. Titles and notes may stand above it."""
    best, best_score = None, (False, 0, 0)
    for line in head.lines:
        for separator in SEPARATORS:
            if separator != "," and separator not in line[1]:
                continue
            names = cells.split(line[1][:100_000], separator)
            while names and not names[-1]:
                names.pop()
            found = match(names, chosen)
            score = (table_of(found, True) is not None, len(set(found.values())), -line[0])
            if found and (best is None or score > best_score):
                best, best_score = Header(line, separator, names, found), score
    return best
