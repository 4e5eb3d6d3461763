"""The known artists, found by id, MBID or name."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from graphrec.data.names import name_key
from graphrec.data.tables import SCHEMAS, Listening
from graphrec.ingest.merging.ids import (
    LEARNED,
    LEARNED_PRIVATELY,
    Namesake,
    choose_namesake,
    is_made,
    made_artist_id,
)


@dataclass(slots=True)
class Artist:
    """A row of the table `artists`, without its id."""

    name: str | None
    mbid: str | None
    origin: str | None


@dataclass(slots=True)
class Alias:
    """Another name or MBID of `artist`."""

    name: str | None
    mbid: str | None
    artist: str


class Directory:
    """A graph's artists and aliases, to look up and add to. `played` wins among namesakes."""

    def __init__(self, graph: Listening, played: Collection[str] = ()) -> None:
        self.artists = {key: Artist(*rest) for key, *rest in graph.artists.iter_rows()}
        self.aliases = {key: Alias(*rest) for key, *rest in graph.aliases.iter_rows()}
        self._played = played
        self._by_name: dict[str, list[Namesake]] = defaultdict(list)
        self._by_mbid: dict[str, list[Namesake]] = defaultdict(list)

    def current(self, key: str) -> str:
        """The id itself, or that of the artist it was merged into."""
        return self.aliases[key].artist if key in self.aliases else key

    def add_alias(self, alias: Alias, origin: str | None) -> None:
        """Remember a spelling that a load from `origin` taught us."""
        key = made_artist_id(alias.name or alias.mbid or "")
        self.aliases.setdefault(key + (LEARNED if origin else LEARNED_PRIVATELY), alias)

    def index(self, *, join: bool) -> dict[str, str]:
        """Prepare for `resolve`. With `join`, name-only artists give way to those with an id.

        Returns the id that each of them gave way to.
        """
        aliases = defaultdict(list)
        for alias in self.aliases.values():
            aliases[alias.artist].append(alias)
        into = {}
        name_only = sorted(filter(is_made, self.artists)) if join else []
        for key in self.artists.keys() - name_only:
            self._enter(key, self.artists[key], *aliases[key])
        for key in name_only:
            artist = self.artists[key]
            if found := self._find(artist):
                into[key] = found
                self._learn(found, artist)
                self._enter(found, *aliases[key])
                for alias in aliases[key]:
                    alias.artist = found
                del self.artists[key]
        for key in name_only:
            if key not in into:
                self._enter(key, self.artists[key], *aliases[key])
        return into

    def resolve(self, mention: Artist) -> str:
        """The id of an artist who comes without one. An unknown artist is added."""
        made = made_artist_id(mention.name or mention.mbid or "")
        if made in self.aliases and mention.mbid not in self._by_mbid:
            found: str | None = self.current(made)
        else:
            found = self._find(mention)
        if found:
            self._learn(found, mention)
            return found
        key = f"{made}#{mention.mbid}" if made in self.artists else made
        self.artists[key] = mention
        self._enter(key, mention)
        return key

    def _find(self, mention: Artist) -> str | None:
        candidates = self._by_mbid.get(mention.mbid or "")
        if not candidates and mention.name is not None:
            candidates = self._by_name.get(name_key(mention.name), [])
            if mention.origin and mention.mbid:
                # In a research set, an MBID is an id, and two ids never merge.
                candidates = [found for found in candidates if not self.artists[found.id].mbid]
        return choose_namesake(candidates, mention.name or "", self._played) if candidates else None

    def _learn(self, key: str, mention: Artist) -> None:
        artist, name = self.artists[key], mention.name
        if mention.mbid and not artist.mbid and mention.mbid not in self._by_mbid:
            self._enter(key, alias := Alias(None, mention.mbid, key))
            if artist.origin and not mention.origin:
                self.add_alias(alias, None)  # apart from the public row, so it can be forgotten
            else:
                artist.mbid = mention.mbid
        if is_made(key):
            artist.origin = artist.origin or mention.origin
        if name is None:
            return
        if artist.name is None or (is_made(key) and restores_commas(artist.name, name)):
            artist.name = name
            self._enter(key, artist)
        elif name_key(name) not in self._by_name:
            self._enter(key, alias := Alias(name, None, key))
            self.add_alias(alias, mention.origin)

    def _enter(self, key: str, *records: Artist | Alias) -> None:
        origin = self.artists[key].origin
        for record in records:
            candidate = Namesake(key, record.name or "", origin)
            if record.name is not None:
                self._by_name[name_key(record.name)].append(candidate)
            if record.mbid:
                self._by_mbid[record.mbid].append(candidate)

    def write_to(self, graph: Listening) -> Listening:
        """The graph with these artists and aliases in place of its own."""
        artists = [(key, a.name, a.mbid, a.origin) for key, a in self.artists.items()]
        aliases = [(key, a.name, a.mbid, a.artist) for key, a in self.aliases.items()]
        return graph.replace(
            artists=pl.DataFrame(artists, SCHEMAS["artists"], orient="row"),
            aliases=pl.DataFrame(aliases, SCHEMAS["aliases"], orient="row"),
        )


def restores_commas(stored: str, given: str) -> bool:
    """Whether `given` is `stored` as it was before an exporter deleted its commas."""
    return "," in given and "," not in stored and name_key(stored) == name_key(given)
