"""A listener's artists whom nobody else has heard, and who they are likely to be."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from graphrec.data.names import is_placeholder, loose_key, loose_keys, name_key
from graphrec.data.tables import Id, Listening
from graphrec.recommend.lookup import Lookup
from graphrec.results import LikelyMatch, MatchReport, ResultList, UnmatchedArtist
from graphrec.runtime.cache import Cache
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.contents import Contents

_SHOWN = 3  # likely matches for each artist
_NEAR = 82  # the least `fuzz.ratio` of a likely spelling
_ARTISTS_A_TITLE = 5  # a title that more artists have, such as Intro, is no evidence
_SONGS_TO_DIFFER = 5  # two artists who each have so many songs, and share none, may well be two
_LEAD = 5  # of several equal spellings, one with so many times the listeners is the usual one


class _Artist(NamedTuple):
    id: str
    name: str
    mbid: str | None
    listeners: int


class _Songs(NamedTuple):
    counts: Mapping[str, int]  # each artist's titles
    shared: Mapping[str, Mapping[str, int]]  # unmatched artist → other artist → titles of both


def count_plays(stored: Contents | None, graph: Listening, users: Collection[str]) -> pl.DataFrame:
    """These users' rows of `graph.artist_plays`, with a `name`, and whether `others` heard them.

    `graph` is what a write makes of `stored`, so both may hold the plays of only some users.
    """
    plays = graph.artist_plays.filter(pl.col("user").is_in(list(users)))
    once = pl.lit(1, pl.Int64)
    counts = [graph.artist_plays.select("artist", listeners=once)]
    if stored:
        nodes = stored.nodes[schema.ARTIST]
        counts.append(nodes.select(pl.col("id").cast(Id).alias("artist"), "listeners"))
        counts.append(stored.listening.artist_plays.select("artist", listeners=-once))
    theirs = pl.concat(counts).join(plays, on="artist", how="semi")
    names = graph.artists.select(artist="id", name=pl.coalesce("name", pl.col("id").cast(str)))
    plays = plays.join(theirs.group_by("artist").sum(), on="artist").join(names, on="artist")
    nobody = pl.col("name").is_in(list(filter(is_placeholder, plays["name"].unique())))
    return plays.with_columns(others=(pl.col("listeners") > 1) & ~nobody, placeholder=nobody)


def summarise_plays(plays: pl.DataFrame, user: str) -> tuple[int, int, float]:
    """From `count_plays`: a user's plays, those that others know, and the share of these."""
    plays = plays.filter(user=user)
    total, known = int(plays["plays"].sum()), int(plays.filter("others")["plays"].sum())
    return total, known, known / total if total else 0.0


def read_matches(session: Session, cache: Cache, user: str) -> MatchReport:
    """`find_matches` for a user who may not exist."""
    return find_matches(Contents(session, [Lookup(session, cache).user(user)]), user)


def find_matches(stored: Contents, user: str) -> MatchReport:
    """The user's unmatched artists by plays, each with its likely matches."""
    plays = count_plays(stored, stored.listening, [user])
    alone = plays.filter(~pl.col("others"), ~pl.col("placeholder"))
    alone = alone.sort("plays", pl.col("artist").cast(str), descending=[True, False])
    counts = dict(alone.select("artist", "plays").iter_rows())
    return MatchReport(user, *summarise_plays(plays, user), _match_artists(stored, counts))


def read_library_matches(session: Session) -> ResultList[UnmatchedArtist]:
    """The library's artists whom nobody has heard, but who have a likely match."""
    stored = Contents(session, users=[])
    unheard = stored.nodes[schema.ARTIST].filter(listeners=0)["id"].cast(Id)
    tracks = stored.listening.tracks.filter(pl.col("artist").is_in(unheard.implode()))
    found = _match_artists(stored, dict.fromkeys(sorted(tracks["artist"].unique()), 0))
    return ResultList((artist for artist in found if artist.matches), of=UnmatchedArtist)


def _match_artists(stored: Contents, counts: Mapping[str, int]) -> list[UnmatchedArtist]:
    """The artists that have these plays, each with their likely matches among those heard."""
    wanted = (pl.col("listeners") > 0) | pl.col("id").is_in(list(counts))
    heard = stored.nodes[schema.ARTIST].filter(wanted)
    rows = heard.select("id", pl.col("name").fill_null(""), "mbid", "listeners").iter_rows()
    crowd = {row[0]: _Artist(*row) for row in (rows if counts else ())}
    own = [crowd.pop(artist) for artist in counts if artist in crowd]
    spelled = _find_spellings(own, crowd.values())
    songs = _find_shared_songs(stored.listening.songs, list(counts), crowd)
    unmatched = []
    for artist in own:
        alike = spelled[artist.id].union(songs.shared.get(artist.id, ()))
        others = [crowd[other] for other in alike if not is_placeholder(crowd[other].name)]
        likely = _rank(artist, others, songs)
        unmatched.append(
            UnmatchedArtist(artist.id, artist.name or artist.id, counts[artist.id], likely)
        )
    return unmatched


def _find_spellings(own: list[_Artist], crowd: Iterable[_Artist]) -> dict[str, set[str]]:
    """For each of `own`, the ids of those in the crowd with the nearest names."""
    by_key = defaultdict(list)
    for artist in crowd:
        for key in loose_keys(artist.name) if artist.name else ():
            by_key[key].append(artist.id)
    wanted = {key for artist in own if artist.name for key in loose_keys(artist.name)}
    near: dict[str, list[str]] = defaultdict(list)
    # Few misspellings change both ends of a name, and this spares nine comparisons in ten.
    for end in (0, -1):
        blocks: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, keys in enumerate((wanted, by_key)):
            for key in filter(None, sorted(keys)):
                blocks[key[end]][side].append(key)
        for mine, theirs in blocks.values():
            for start in range(0, len(mine) if theirs else 0, 500):
                part = mine[start : start + 500]
                scores = process.cdist(
                    part, theirs, scorer=fuzz.ratio, score_cutoff=_NEAR, dtype=np.uint8
                )
                for key, row in zip(part, scores, strict=True):
                    hits = np.flatnonzero(row)
                    best = hits[np.argsort(100 - row[hits], kind="stable")[: 2 * _SHOWN]]
                    near[key] += (other for at in best.tolist() for other in by_key[theirs[at]])
    return {a.id: {other for key in loose_keys(a.name) for other in near[key]} for a in own}


def _find_shared_songs(songs: pl.DataFrame, own: list[str], crowd: Collection[str]) -> _Songs:
    # Without its version, guests, accents and marks. A crowd has too many titles for `loose_key`.
    title = pl.col("title").str.replace(r"(?i)(.)(?:[(\[]| - | feat\b| ft\.).*", "$1")
    title = title.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[^\pL\pN]+", "")
    numbered = pl.col("title").str.contains(r"^(?:track|untitled|unknown|intro|outro|)\d*$")
    titles = songs.select("artist", title).drop_nulls().filter(~numbered).unique()
    is_own = pl.col("artist").is_in(own)
    mine = titles.filter(is_own)
    theirs = titles.join(mine, on="title", how="semi")
    theirs = theirs.filter(pl.len().over("title") <= _ARTISTS_A_TITLE, ~is_own)
    pairs = mine.join(theirs, on="title").group_by("artist", "artist_right").len()
    shared: dict[str, dict[str, int]] = defaultdict(dict)
    for artist, other, count in pairs.iter_rows():
        if other in crowd:
            shared[artist][other] = count
    return _Songs(defaultdict(int, titles["artist"].value_counts().iter_rows()), shared)


def _rank(artist: _Artist, others: list[_Artist], songs: _Songs) -> list[LikelyMatch]:
    """The likeliest of `others`, the best first. Only that one can be sure."""
    shared = defaultdict(int, songs.shared.get(artist.id, {}))
    keys = loose_keys(artist.name)
    spelling = {
        other.id: max(fuzz.ratio(a, b) for a in keys for b in loose_keys(other.name)) / 100
        for other in others
    }
    # One title in common is chance, unless the names are somewhat alike.
    others = [other for other in others if shared[other.id] > 1 or spelling[other.id] > 0.5]
    fitting = {o.id for o in others if _is_same(artist, o, shared[o.id], songs.counts)}
    others.sort(
        key=lambda o: (o.id not in fitting, -shared[o.id], -spelling[o.id], -o.listeners, o.id)
    )
    sure = bool(fitting) and all(
        shared[others[0].id] > 2 * shared[rival.id]
        or (
            others[0].listeners >= _LEAD * rival.listeners
            and name_key(others[0].name) != name_key(rival.name)
        )
        for rival in others[1 : len(fitting)]
    )
    return [
        LikelyMatch(key, name or key, listeners, spelling[key], shared[key], sure and not at)
        for at, (key, name, _, listeners) in enumerate(others[:_SHOWN])
    ]


def _is_same(one: _Artist, other: _Artist, shared: int, songs: Mapping[str, int]) -> bool:
    """Whether the evidence is enough for a merge, which cannot be undone."""
    if not (one.name and other.name) or (one.mbid and other.mbid and one.mbid != other.mbid):
        return False
    fewer = min(songs[one.id], songs[other.id])
    if name_key(one.name) == name_key(other.name):  # a load had cause to keep them apart
        return shared >= 2
    if loose_keys(one.name) & loose_keys(other.name):
        return shared > 0 or fewer < _SONGS_TO_DIFFER
    keys = loose_key(one.name), loose_key(other.name)
    if OSA.distance(*keys) == 1:
        return shared >= 2
    # In one script, another name over the same songs may be a cover band's or a member's.
    two_scripts = keys[0].isascii() != keys[1].isascii() and set(keys[0]).isdisjoint(keys[1])
    return two_scripts and shared >= max(3, fewer / 2)
