"""Songs for a crowd that has only artists: recommend artists, and then choose among their songs.

A song that is in no library, and that one person at most has heard, may be from a private history.
It is offered only where its artist is a true match, and never to fill a list.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple
from zlib import crc32

from graphrec.errors import DataError, NotBuiltError
from graphrec.models import Query
from graphrec.models.item_filter import ANY_ITEM, ItemFilter
from graphrec.models.query import LONGEST_LIST
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.novelty import Familiar
from graphrec.recommend.steering import SteeringReader
from graphrec.results import Reason, Recommendation, ResultList
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import collect_notices, notice
from graphrec.store import catalogue, schema
from graphrec.store.base import Session, Store
from graphrec.store.library import read_playable
from graphrec.store.songs import (
    count_songs,
    has_only_artists,
    has_song_crowd,
    read_artists_of_shared_songs,
)
from graphrec.store.view import CypherView

Ask = Callable[[Query], ResultList[Recommendation]]  # always for the same listeners
Lister = Callable[[Sequence[str], Query], ResultList[Recommendation]]

SONGS_AN_ARTIST = 2
_TRUE_MATCHES = 200  # of all artists, whether or not they have songs
_STEP = 15  # an artist's next song comes this many artists later


class _Artist(NamedTuple):
    item: Recommendation
    is_true_match: bool


def recommend_songs(
    store: Store, cache: Cache, ask: Ask, users: Sequence[str], query: Query
) -> ResultList[Recommendation]:
    """A list of songs: from the crowd's songs or, where those cannot serve, by their artists."""
    if not store.read(has_song_crowd):
        return recommend_by_artist(store, cache, ask, users, query)
    with collect_notices() as notices:
        found = ask(query)
    if all(item.fallback for item in found) and store.read(lambda s: _may_gain(s, users, found)):
        with suppress(NotBuiltError):
            if songs := recommend_by_artist(store, cache, ask, users, query):
                return songs
    for text in notices:
        notice(text)
    return found


def complete_lists(
    lists: Iterable[tuple[str, Sequence[Recommendation]]], recommend: Lister, query: Query
) -> Iterator[tuple[str, Sequence[Recommendation]]]:
    """Everyone's songs, with the single list of each user for whom songs alone found nothing."""
    # One who has not listened lately stops nobody else.
    passed_over = [] if query.since is None else [DataError]
    for user, found in lists:
        if all(item.fallback for item in found):
            with collect_notices(), suppress(*passed_over):
                found = recommend([user], query)
        yield user, found


def recommend_by_artist(
    store: Store, cache: Cache, ask: Ask, users: Sequence[str], query: Query
) -> ResultList[Recommendation]:
    """New songs, the best first, with their artists' scores and reasons. `users` may be empty.

    After the recommended artists come those whom the users play, and then the fill.
    """
    of_artists, allowed, stocked = store.read(lambda session: _prepare(session, cache, query))
    depth = min(max(_TRUE_MATCHES, query.n) + len(query.allowed.without), LONGEST_LIST)
    best = ask(replace(of_artists, n=depth if query.in_library else _TRUE_MATCHES, fallback=False))
    more: Sequence[Recommendation] = ()
    if stocked.only and not (query.in_library and len(best) == depth):
        with collect_notices():  # they were given for the first list
            more = ask(replace(of_artists, n=depth, allowed=stocked))

    def choose(session: Session) -> list[Recommendation]:
        matched = {item.id: _Artist(item, not item.fallback) for item in best}
        for item in more:
            matched.setdefault(item.id, _Artist(item, False))
        chooser = _Chooser(session, cache, users, allowed, query.allowed)
        chooser.add([each for each in matched.values() if not each.item.fallback])
        if query.fallback and len(chooser.first) < query.n:
            played = list_favourites(CypherView(session, cache, "artist"), cache, users, of_artists)
            chooser.add([_Artist(item, False) for item in played])
            chooser.add([each for each in matched.values() if each.item.fallback])
        return (chooser.first + chooser.rest)[: query.n]

    if not (songs := store.read(choose)) and query.allowed.admits_all:
        names = ", ".join(item.name[:100] for item in best[:5] if not item.fallback)
        notice(
            f"The graph holds no new song by {f'{names} or any other' if names else 'any'} "
            "recommended artist. Add songs with `graphrec library`, or use --level artist."
        )
    ranked = (replace(song, rank=rank) for rank, song in enumerate(songs, 1))
    return ResultList(ranked, of=Recommendation)


def _may_gain(session: Session, users: Sequence[str], fill: Sequence[Recommendation]) -> bool:
    """Whether artists could say more than songs did: there is no list, or the users have none."""
    if not (users and session.state.sizes.get("artist")):
        return False
    return not fill or has_only_artists(session, users)


def _prepare(session: Session, cache: Cache, query: Query) -> tuple[Query, ItemFilter, ItemFilter]:
    """The query for artists, the songs that it allows, and the artists who have songs for all."""
    if not count_songs(session):
        raise DataError(
            "The graph holds no plays of songs, and no library. Run `graphrec library scan FOLDER`."
        )
    lookup, named, texts = Lookup(session, cache), set(), {}
    for kind in ("like", "unlike"):
        texts[kind] = list(getattr(query, kind))
        for text in getattr(query, kind):
            with collect_notices():  # the list of artists gives them
                level, song = lookup.first_item(["artist", "song"], text, prefer="name")
            if level == "song":  # a liked one stands for its artist
                named.add(song)
                credits = catalogue.read_credits(session, [song] * (kind == "like")).values()
                texts[kind].remove(text)
                texts[kind] += (f"id:{artist}" for artist, _ in credits)
    allowed, stocked = ItemFilter(without=frozenset(named)), read_playable(session, "artist")
    if query.in_library:
        allowed &= ItemFilter(read_playable(session, "song"))
    else:
        key, token = "artists of shared songs", session.state.token
        stocked |= cache.get(key, token, lambda: read_artists_of_shared_songs(session))
    of_artists = replace(
        query, level="artist", like=texts["like"], unlike=texts["unlike"], allowed=ANY_ITEM
    )
    return of_artists, allowed, ItemFilter(stocked)


def list_favourites(
    view: CypherView, cache: Cache, users: Sequence[str], query: Query
) -> list[Recommendation]:
    """The users' own items as a fill: they take turns, each with their most played first."""
    lookup, favourites = Lookup(view.session, cache), []
    for user in users:
        with collect_notices():
            steering = SteeringReader(view, cache, lookup).read(
                replace(query, user=user, group=users)
            )
        plays = steering.steer_profile(lookup.profile(view, user)).plays
        order = [(-n * steering.factors.get((view.level, key), 1), key) for key, n in plays.items()]
        favourites.append([(key, user) for _, key in sorted(order) if key in steering.allowed])
    owners: dict[str, str] = {}
    for key, user in filter(None, chain(*zip_longest(*favourites))):
        owners.setdefault(key, user)
    known = view.describe(owners)
    credits = view.artists_of([*owners]) if view.level == "song" else {}
    found = []
    for key, user in owners.items():
        name, artist = known[key][0] or key, credits[key][1] if key in credits else None
        member = [Reason("member", user, user, 0.0)] * (len(users) > 1)
        because = [*member, Reason(view.level, key, name, 0.0)]
        found.append(Recommendation(0, key, name, 0.0, True, because, artist))
    return found


class _Chooser:
    """Finds artists' songs that are new and welcome to all of the users."""

    def __init__(
        self,
        session: Session,
        cache: Cache,
        users: Sequence[str],
        allowed: ItemFilter,
        wanted: ItemFilter,
    ) -> None:
        view, lookup = CypherView(session, cache, "song"), Lookup(session, cache)
        profiles = [lookup.profile(view, user) for user in users]
        known = frozenset(song for each in profiles for song in (*each.excluded, *each.loved))
        self._session, self._allowed = session, allowed & ItemFilter(without=known)
        self._familiar = [Familiar(view.known_names(user)) for user in users]
        self._playable, self._wanted = read_playable(session, "song"), wanted
        self._artists = CypherView(session, cache, "artist")
        self.first: list[Recommendation] = []
        self.rest: list[Recommendation] = []

    def add(self, artists: Sequence[_Artist]) -> None:
        """Add each artist's first two songs to `first`, and the others to `rest`."""
        songs, rows = self._find_songs(artists), []
        for position, (item, _) in enumerate(each for each in artists if each.item.id in songs):
            # Songs that were passed over keep their turns, so later weeks reach other artists.
            turns = [turn for turn in enumerate(songs[item.id]) if turn[1][0] in self._wanted]
            for count, (turn, (song, title)) in enumerate(turns):
                chosen = replace(item, id=song, name=title, artist=item.name)
                rows.append((position + _STEP * turn, position, count, chosen))
        for *_, count, chosen in sorted(rows):
            (self.first if count < SONGS_AN_ARTIST else self.rest).append(chosen)

    def _find_songs(self, artists: Sequence[_Artist]) -> dict[str, list[tuple[str, str]]]:
        """Each artist's ids and titles, the most heard first. A single listener counts for none."""
        session = self._session
        by_artist = catalogue.read_by_artist(session, "songs_by", [a.item.id for a in artists])
        shared = {key for key, (_, n) in self._artists.describe(by_artist).items() if n > 1}
        titles = catalogue.read_names(session, schema.SONG, [*chain(*by_artist.values())])
        found = defaultdict(list)
        for item, is_true_match in artists:
            songs = by_artist.get(item.id, {})
            is_open = is_true_match and (item.id in shared or names_a_friend(item))
            order = ((-n * (n > 1), crc32(song.encode()), song) for song, n in songs.items())
            for listeners, _, song in sorted(order):
                if (
                    (is_open or listeners or song in self._playable)
                    and song in self._allowed
                    and all(each.admits_song(item.name, titles[song]) for each in self._familiar)
                ):
                    found[item.id].append((song, titles[song]))
        return found


def names_a_friend(item: Recommendation) -> bool:
    """Whether a friend has heard it, who is no stranger."""
    return any(why.kind == "friend" for why in item.because)
