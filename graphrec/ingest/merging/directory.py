"""The known artists, found by id, MBID or name."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

import polars as pl

from graphrec.data.names import is_placeholder, name_key
from graphrec.data.tables import SCHEMAS, Id, Listening
from graphrec.ingest.merging.ids import (
    LEARNED,
    LEARNED_PRIVATELY,
    MBID_GUESSERS,
    Namesake,
    choose_namesake,
    is_made,
    made_artist_id,
    made_placeholder_id,
    nameless_alias_id,
    trusts_mbids,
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

    def __init__(self, graph: Listening, played: Iterable[str] = ()) -> None:
        self.artists = {key: Artist(*rest) for key, *rest in graph.artists.iter_rows()}
        self.aliases = {key: Alias(*rest) for key, *rest in graph.aliases.iter_rows()}
        self._played = set(played)
        self._by_name: dict[str, list[Namesake]] = defaultdict(list)
        self._by_mbid: dict[str, list[Namesake]] = defaultdict(list)
        self._trusted: dict[str, set[str]] = defaultdict(set)  # each artist's MBIDs
        self._guessed = _find_guessed_mbids(graph)

    def prefer(self, key: str) -> None:
        """Count an artist as played."""
        self._played.add(key)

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
            trusted = (key, artist.mbid) not in self._guessed
            if found := self._find(artist, trusted):
                into[key] = found
                self._learn(found, artist, trusted)
                self._guessed |= {
                    (found, a.mbid) for a in aliases[key] if (key, a.mbid) in self._guessed
                }
                self._enter(found, *aliases[key])
                for alias in aliases[key]:
                    alias.artist = found
                del self.artists[key]
        for key in name_only:
            if key not in into:
                self._enter(key, self.artists[key], *aliases[key])
        self._played |= {into[key] for key in self._played & into.keys()}
        return into

    def resolve(self, mention: Artist, *, trusted: bool) -> str:
        """The id of an artist who comes without one. An unknown artist is added.

        An MBID that is not `trusted` joins names, but keeps none apart.
        """
        made = made_artist_id(mention.name or mention.mbid or "")
        merged = self.aliases.get(made) or self.aliases.get(nameless_alias_id(made))
        if (
            merged
            and mention.mbid not in self._by_mbid
            and not (trusted and mention.mbid and merged.mbid)
        ):
            found: str | None = merged.artist
        else:
            found = self._find(mention, trusted)
        if found:
            self._learn(found, mention, trusted)
        else:
            found = f"{made}#{mention.mbid}" if made in self.artists or merged else made
            self.artists[found] = mention
            if not trusted:
                self._guessed.add((found, mention.mbid))
            self._enter(found, mention)
        return found

    def resolve_placeholder(self, mention: Artist, user: str) -> str:
        """The id of a user's own placeholder, which is added if it is new."""
        key = self.current(made_placeholder_id(mention.name or "", user))
        self.artists.setdefault(key, mention)
        return key

    def get_mbids(self, key: str) -> set[str]:
        """An artist's trusted MBIDs."""
        return self._trusted[key]

    def list_namesakes(self) -> pl.DataFrame:
        """Columns `artist` and `other`: those of one name whom a trusted MBID keeps apart."""
        groups = (
            {found.id for found in group}
            for name, group in self._by_name.items()
            if group[1:] and not is_placeholder(name)
        )
        kept_apart = (group for group in groups if any(map(self.get_mbids, group)))
        pairs = {pair for group in kept_apart for pair in permutations(group, 2)}
        return pl.DataFrame(list(pairs), {"artist": Id, "other": Id}, orient="row")

    def _find(self, mention: Artist, trusted: bool) -> str | None:
        mbid = mention.mbid or ""
        by_mbid = self._by_mbid.get(mbid, [])
        by_name = self._by_name.get(name_key(mention.name), []) if mention.name else []
        if by_name and is_placeholder(mention.name or ""):
            by_name = []
        if mbid and trusted:
            by_mbid = [c for c in by_mbid if mbid in (self._trusted[c.id] or [mbid])]
            by_name = [c for c in by_name if not self._trusted[c.id]]
        elif mbid and mention.origin:  # in a research set an MBID is an id, and two never merge
            by_name = [
                c for c in by_name if not (self.artists[c.id].mbid and self.artists[c.id].origin)
            ]
        elif by_mbid and by_name:  # a guess only chooses among those whom the name may mean
            heard = [c for c in by_name if c.id in self._played and self._trusted[c.id]]
            holders = {c.id for c in by_mbid}
            by_mbid = [c for c in heard or by_name if c.id in holders] or heard
        candidates = by_mbid or by_name
        return choose_namesake(candidates, mention.name or "", self._played) if candidates else None

    def _learn_mbid(self, key: str, mention: Artist, trusted: bool) -> None:
        artist, mbid = self.artists[key], mention.mbid or ""
        if any(found.id == key for found in self._by_mbid.get(mbid, [])):
            if trusted:
                self._trusted[key].add(mbid)
            return
        if not trusted:
            if mbid in self._by_mbid or (artist.mbid and not mention.origin):
                return
            self._guessed.add((key, mbid))
        self._enter(key, alias := Alias(None, mbid, key))
        if artist.origin and (
            artist.mbid or not mention.origin or trusted != trusts_mbids(artist.origin)
        ):
            self.add_alias(alias, mention.origin)  # apart from the set's row, which stays as it is
            return
        if artist.mbid and (key, artist.mbid) not in self._guessed:
            self.add_alias(Alias(None, artist.mbid, key), None)
        artist.mbid = mbid

    def _learn(self, key: str, mention: Artist, trusted: bool) -> None:
        artist, name = self.artists[key], mention.name
        if mention.mbid:
            self._learn_mbid(key, mention, trusted)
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
                if (key, record.mbid) not in self._guessed:
                    self._trusted[key].add(record.mbid)

    def write_to(self, graph: Listening) -> Listening:
        """The graph with these artists and aliases in place of its own."""
        artists = [(key, a.name, a.mbid, a.origin) for key, a in self.artists.items()]
        aliases = [(key, a.name, a.mbid, a.artist) for key, a in self.aliases.items()]
        return graph.replace(
            artists=pl.DataFrame(artists, SCHEMAS["artists"], orient="row"),
            aliases=pl.DataFrame(aliases, SCHEMAS["aliases"], orient="row"),
        )


def _find_guessed_mbids(graph: Listening) -> set[tuple[str, str | None]]:
    """Each artist and MBID for which no trusted source vouches."""
    if graph.spellings.is_empty() and graph.artists["mbid"].count() == 0:
        return set()
    of_sets = graph.artists.filter(pl.col("origin").is_in(MBID_GUESSERS)).drop_nulls("mbid")
    supplied = graph.spellings.drop_nulls("trusted").select("artist", "key", "trusted").unique()
    guessed = {*of_sets.select("id", "mbid").rows(), *supplied.drop("trusted").rows()}
    return guessed - set(supplied.filter("trusted").drop("trusted").rows())


def restores_commas(stored: str, given: str) -> bool:
    """Whether `given` is `stored` as it was before an exporter deleted its commas."""
    return "," in given and "," not in stored and name_key(stored) == name_key(given)
