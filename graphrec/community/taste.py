"""What a member says of music, and an overview of what the graph knows of theirs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from graphrec.community.history import to_item
from graphrec.data.names import fits_an_id, is_placeholder, lead_artist
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import NotFoundError, SettingError
from graphrec.graph import Graph
from graphrec.recommend.live import LiveOverlay
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.marks import Mark, list_marked, to_marked_items
from graphrec.recommend.tagging import TagIndex
from graphrec.results import MarkedItem, ResultList
from graphrec.runtime.progress import collect_notices
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.history import Track, read_played, read_songs
from graphrec.store.inbox import requests
from graphrec.store.inbox.events import add_event, read_last_number
from graphrec.store.recent import read_timed_plays
from graphrec.store.songs import count_songs
from graphrec.store.view import CypherView

_TAGS, _ARTISTS_FOR_TAGS = 12, 50


@dataclass(frozen=True)
class MemberOverview:
    """What a member's page can offer. `revision` is new whenever their answers may be."""

    user: str
    requests: int  # for friendship, that wait for their answer
    has_music: bool
    has_times: bool
    levels: list[Level]
    tags: list[str]
    revision: str


@dataclass(frozen=True)
class Favourite:
    """An artist that a member typed. One that is new to them has no id yet."""

    id: str | None
    name: str


@dataclass(frozen=True)
class Marked:
    """What a member loves, hides, and knows without a listen. A typed artist is known too."""

    loved: list[MarkedItem]
    hidden: list[MarkedItem]
    known: list[MarkedItem]


def read_overview(graph: Graph, user: str) -> MemberOverview:
    """`graph` is as that member sees it, here and below."""

    def read(session: Session, overlay: LiveOverlay) -> MemberOverview:
        inbox, consent, state = graph.store.inbox, overlay.consent, session.state
        people = sorted(consent.list_sharers(user)), consent.list_friends(user)
        askers = requests.list_incoming(inbox, user)
        news = askers, read_last_number(inbox, user), consent.departed
        revision = sha256(repr((state.marker(), people, news)).encode()).hexdigest()[:16]
        make = partial(describe, session, len(askers), revision)
        return graph.cache.get(("overview", user), revision, make)

    def describe(session: Session, asking: int, revision: str) -> MemberOverview:
        view = CypherView(session, graph.cache, session.state.default_level)
        profile = Lookup(session, graph.cache).profile(view, user)
        plays = Counter(profile.plays)
        played = [key for key, _ in plays.most_common(_ARTISTS_FOR_TAGS)]
        weights: Counter[str] = Counter()
        for tags in TagIndex(session, graph.cache).of([*played, *profile.loved]).values():
            weights.update(dict(tags.values()))
        is_new = bool(view.overlay.list_new_names(user))
        has_times = bool(
            view.overlay.count_since(user, view.level, 0)
            or [*read_timed_plays(session, view.level, user)]
        )
        levels: list[Level] = ["artist", "song"] if count_songs(session) else ["artist"]
        tags_shown = [tag for tag, _ in weights.most_common(_TAGS)]
        has_music = bool(plays or profile.loved) or is_new
        return MemberOverview(user, asking, has_music, has_times, levels, tags_shown, revision)

    return graph.live.read_live(read)


def read_marked(graph: Graph, user: str) -> Marked:
    """Artists and then songs, each by name."""

    def read(session: Session) -> Marked:
        loved, hidden = (list_marked(session, graph.cache, mark, user) for mark in ("love", "hide"))
        return Marked(loved, hidden, _list_known(session, user))

    return graph.live.read(read)


def _list_known(session: Session, user: str) -> ResultList[MarkedItem]:
    """What rests on one play with no time, as "I know this" leaves it."""
    overlay, plays, single = session.overlay, {}, {}
    for level in LEVELS:
        plays[level] = overlay.update_plays(user, level, read_played(session, level, user))
        timed = set(overlay.count_since(user, level, 0))
        for _, stored in read_timed_plays(session, level, user):
            timed.update(stored.count_since(0))
        single[level] = {key for key, count in plays[level].items() if count == 1} - timed
    songs = catalogue.read_by_artist(session, "songs_by", single["artist"] if plays["song"] else ())
    alone = single["artist"] - {
        key for key in songs if not plays["song"].keys().isdisjoint(songs[key])
    }
    credits = catalogue.read_credits(session, [*single["song"]])
    artists = catalogue.read_names(session, schema.ARTIST, alone)
    return to_marked_items(
        artists, catalogue.read_names(session, schema.SONG, single["song"]), credits
    )


def set_mark(graph: Graph, user: str, level: Level, key: str, mark: Mark | None) -> None:
    """Love or hide an item, or neither."""
    add_event(graph.store.inbox, user, "mark", _describe(graph, level, key) | {"mark": mark})


def set_known(graph: Graph, user: str, level: Level, key: str, known: bool) -> None:
    """Count an item as heard, though nobody knows when or how often, or take that back."""
    add_event(graph.store.inbox, user, "know", _describe(graph, level, key) | {"known": known})


def add_favourites(graph: Graph, user: str, texts: Sequence[str]) -> list[Favourite]:
    """Make these artists known and loved. Each is `id:ID` or any name."""

    def find(session: Session, text: str) -> Favourite:
        with collect_notices(), suppress(NotFoundError):
            key = Lookup(session, graph.cache).item("artist", text, prefer="name")
            name = catalogue.read_names(session, schema.ARTIST, [key])[key]
            if key != text or name == text:  # a band called 311 is not the artist with that id
                return Favourite(key, name)
        if text.startswith("id:"):
            raise NotFoundError("There is no such artist.")
        return Favourite(None, lead_artist(text))

    found = graph.live.read(lambda session: [find(session, text) for text in texts])
    if nobody := [
        each.name for each in found if is_placeholder(each.name) or not fits_an_id(each.name)
    ]:
        raise SettingError(f"{nobody[0]!r} is not an artist's name.")
    inbox = graph.store.inbox
    with inbox.writing():
        found = [*dict.fromkeys(found)]
        items = [to_item(Track(each.name, None, each.id)) for each in found]
        for item in items:  # in one run, which a fold takes in one merge
            add_event(inbox, user, "know", item | {"known": True})
        for item in items:
            add_event(inbox, user, "mark", item | {"mark": "love"})
    return found


def _describe(graph: Graph, level: Level, key: str) -> dict[str, Any]:
    """The item of an event. One that the member may not see is refused as an unknown one is."""

    def read(session: Session) -> dict[str, Any]:
        found = catalogue.read_items(session, level, [key])
        if not session.overlay.select_visible(level, {e.id: e.listeners for e in found}):
            raise NotFoundError(f"There is no such {level}.")
        if level == "artist":
            return to_item(Track(found[0].name, None, key))
        return to_item(read_songs(session, [key])[key])

    return graph.live.read(read)
