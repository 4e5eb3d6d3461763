"""Where a listener listens, and what is typical of a region."""

import math
from dataclasses import dataclass

from graphrec.data.vocabulary import Level
from graphrec.errors import NotFoundError
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.serving import stored_profile
from graphrec.runtime.cache import Cache
from graphrec.store import schema
from graphrec.store.base import Session
from graphrec.store.queries import query
from graphrec.store.view import CypherView

# With one listener, "typical of a region" would be a statement about that person.
FEWEST_LISTENERS = 2


@dataclass(frozen=True)
class Region:
    id: str  # "Europe", "DE" or "DE/Bavaria"
    name: str
    level: str  # continent, country or state
    listeners: int


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float
    share: float  # of the listener's located plays


@dataclass(frozen=True)
class Whereabouts:
    regions: list[Region]  # the most played in first
    haunts: list[Place]


@dataclass(frozen=True)
class Typical:
    id: str
    name: str
    score: float
    here: int  # its listeners in the region
    everywhere: int
    artist: str | None  # a song's


def by_id(session: Session, cache: Cache) -> dict[str, Region]:
    """Every region that has listeners, those with most first."""

    def read() -> dict[str, Region]:
        rows = sorted(session.rows(query("regions/all")), key=lambda row: (-row[3], row[0]))
        return {key: Region(key, name or key, level, count) for key, name, level, count in rows}

    return cache.get("regions", session.state.token, read)


def whereabouts(session: Session, cache: Cache, user: str) -> Whereabouts:
    from graphrec.geo.places import haunts

    profile = stored_profile(
        CypherView(session, "artist", None, cache), Lookup(session, cache), user
    )
    known, plays = by_id(session, cache), profile.regions
    visited = sorted(plays.keys() & known.keys(), key=lambda key: (-plays[key], key))
    return Whereabouts(
        [known[key] for key in visited],
        [Place(*haunt[:3]) for haunt in haunts(profile.mixture)] if profile.mixture else [],
    )


def typical(session: Session, cache: Cache, region: str, level: Level, n: int) -> list[Typical]:
    """The score is the cosine between the region's listeners and the item's."""
    place = by_id(session, cache).get(region)
    if place is None:
        raise NotFoundError(
            f"Nobody listens in {region[:200]!r}. Regions look like Europe, DE and DE/Bavaria."
        )
    text = query("regions/typical", **schema.blanks_of(level))
    rows = session.rows(text, region=region, fewest=FEWEST_LISTENERS, most=n)
    songs = [row[0] for row in rows] if level == "song" else []
    artists = CypherView(session, level, None, cache).artist_names_of(songs)
    return [
        Typical(
            key,
            name or key,
            here / math.sqrt(place.listeners * heard),
            here,
            heard,
            artists.get(key),
        )
        for key, name, here, heard in rows
    ]
