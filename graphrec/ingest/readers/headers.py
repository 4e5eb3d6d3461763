"""Matching a table's column names to ours, and telling from them what the table holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral
from typing import Self

from graphrec.errors import SettingError

# Compared without case, spaces or punctuation. Where a file has several, the earliest wins.
ALIASES = {
    "user": "user userid username listener listenerid listenername user1 usera",
    "friend": "friend friendid friendname user2 userb",
    "artist": "artist artistname band",
    "artist_id": "artistid trackartistid",
    "artist_mbid": "artistmbid",
    "song": "song songname songtitle track trackname tracktitle title",
    "song_id": "songid trackid",
    "song_mbid": "songmbid trackmbid recordingmbid",
    "album": "album albumname albumtitle releasename",
    "plays": "plays playcount count listens listencount scrobbles weight",
    "time": "time timestamp uts datetime listenedat playedat ts utctime endtime",
    "date": "date",
    # How long it was played, in milliseconds.
    "length": "msplayed playedms playdurationms streamdurationms consumptiondurationms",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "country": "country countrycode countryname",
    "state": "state province",
    "tag": "tag tagname tagvalue",
    "count": "count tagcount weight",
}
_PREDICTION_ALIASES = {
    name: ALIASES[name]
    for name in ("user", "artist", "artist_id", "artist_mbid", "song", "song_id")
} | {
    "item": "item itemid id",
    "score": "score prediction",
    "rank": "rank",
    "fold": "fold",
    "fallback": "fallback",
}
_ITEMS = {"artist", "artist_id", "song", "song_id"}


@lru_cache(maxsize=1024)  # each early line of a file is held against every layout's columns
def simplify(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Matcher:
    """Finds our columns among a table's, by their aliases and by the caller's choices."""

    chosen: Mapping[str, str] = field(default_factory=dict)  # our name -> the table's, or ""
    predictions: bool = False  # the caller asks for predictions, not for listening data

    @classmethod
    def of(cls, columns: object, predictions: bool = False) -> Self:
        """The matcher for `--column`, whichever way round each pair was given."""
        columns = {} if columns is None else columns
        if not isinstance(columns, Mapping):
            raise SettingError(
                f"columns must be a dict, as in {{'artist': 'band'}}, not {type(columns).__name__}."
            )
        known = cls(predictions=predictions).aliases
        ours = {simplify(name): name for name in known}
        aliases = {alias: name for name, words in known.items() for alias in words.split()}
        chosen = {}
        for pair in columns.items():
            if not all(isinstance(name, str | Integral) for name in pair):  # pandas numbers them
                raise SettingError(
                    f"columns must map names to names, not {pair[0]!r}: {pair[1]!r}."
                )
            left, right = map(str, pair)
            if simplify(left) in ours:
                chosen[ours[simplify(left)]] = right
            elif simplify(right) in ours:
                chosen[ours[simplify(right)]] = left
            elif simplify(left) in aliases:
                chosen[aliases[simplify(left)]] = right
            else:
                raise SettingError(f"--column {left}={right} names none of: {', '.join(known)}.")
        return cls(chosen, predictions)

    @property
    def aliases(self) -> Mapping[str, str]:
        """Our columns, each with the simplified names by which it is known."""
        return _PREDICTION_ALIASES if self.predictions else ALIASES

    @property
    def subject(self) -> str:
        """What the caller asks for, in the words of a message."""
        return "predictions" if self.predictions else "listening data"

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each of our columns that the header has."""
        names = [simplify(name) or name for name in header]
        wanted = {ours: simplify(theirs) or theirs for ours, theirs in self.chosen.items()}
        wanted = {ours: theirs for ours, theirs in wanted.items() if theirs}
        found = {ours: names.index(theirs) for ours, theirs in wanted.items() if theirs in names}
        taken = set(found.values())
        free = {name: at for at, name in reversed(list(enumerate(names))) if at not in taken}
        for ours, aliases in self.aliases.items():
            positions = [free[alias] for alias in aliases.split() if alias in free]
            if positions and ours not in found:
                found[ours] = positions[0]
        if self.predictions and "item" in found and "item" not in self.chosen:
            # Beside the id of an artist or a song, or one that the caller chose, `id` is the row's.
            named = {"artist_id", "song_id"} & found.keys() or _ITEMS & self.chosen.keys()
            if named and names[found["item"]] == "id":
                del found["item"]
        return found

    def classify(self, found: Mapping[str, int], has_owner: bool) -> str | None:
        """Which table has these columns, if any does."""
        names = found.keys()
        if self.predictions:
            ordered = names & {"score", "rank"}
            return "predictions" if ordered and names & {"item", *_ITEMS} else None
        # A column `count` or `weight` may be a tag's, so it does not show that anything was heard.
        counted = "plays" in names and found["plays"] != found.get("count")
        heard = counted or not {"time", "song", "song_id"}.isdisjoint(names)
        if _ITEMS.isdisjoint(names):
            if "friend" in names:
                return "friendships"
            placed = "country" in names or "latitude" in names or "longitude" in names
            return "homes" if placed and "plays" not in names and not heard else None
        if "tag" in names and not heard:
            return "tags"
        if not has_owner and set(names) <= _ITEMS | {"artist_mbid", "song_mbid", "album"}:
            for table, level in (("songs", "song"), ("artists", "artist")):
                if level in names and f"{level}_id" in names:
                    return table
        return "listens"
