"""A member's friends: who they are, who has asked, who might be, and what they found lately."""

import time
from dataclasses import dataclass

import numpy as np

from graphrec.data.names import is_placeholder, name_key
from graphrec.data.play_times import DAY
from graphrec.errors import SettingError
from graphrec.graph import Graph
from graphrec.models.trends import to_when
from graphrec.recommend.live import LiveOverlay
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.social import suggest_friends
from graphrec.results import Person
from graphrec.store import catalogue
from graphrec.store.base import Session
from graphrec.store.inbox import requests
from graphrec.store.view import CypherView

_SUGGESTIONS = 10
_FINDS_READ = 4  # for each that is shown, since friends find the same artists


@dataclass(frozen=True)
class Friend:
    """A friend, and whether they share their music."""

    name: str
    shares: bool


@dataclass(frozen=True)
class Circle:
    """A member's friends, the open requests in both directions, and whom they might ask."""

    friends: list[Friend]
    incoming: list[str]
    outgoing: list[str]
    suggestions: list[Person]


@dataclass(frozen=True)
class Find:
    """An artist whom a friend began to play."""

    id: str
    name: str
    friend: str
    when: str  # as in a `Reason`, but counted from today
    known: bool  # the member plays them too


def read_circle(graph: Graph, user: str) -> Circle:
    """`graph` is as that member sees it, here and below."""

    def read(session: Session, overlay: LiveOverlay) -> Circle:
        friends, sharers = overlay.consent.list_friends(user), overlay.consent.list_sharers(user)
        keys = {name_key(name) for name in friends}
        incoming, outgoing = (
            [name for name in read(graph.store.inbox, user) if name_key(name) not in keys]
            for read in (requests.list_incoming, requests.list_outgoing)
        )
        met = keys.union(name_key(name) for name in (user, *incoming, *outgoing))
        others = sorted(name for name in sharers if name_key(name) not in met)
        view = CypherView(session, graph.cache, session.state.default_level)
        profile = Lookup(session, graph.cache).profile(view, user)
        alike = {one.id: one for one in suggest_friends(view, profile, others, len(sharers))}
        people = [alike.get(name) or Person(name, name, 0.0, 0.0, [], []) for name in others]
        people.sort(key=lambda person: -person.score)
        circle = [Friend(name, name in sharers) for name in friends]
        return Circle(circle, incoming, outgoing, people[:_SUGGESTIONS])

    return graph.live.read_live(read)


def ask_friend(graph: Graph, user: str, name: str) -> bool:
    """Ask somebody, or accept their request. Returns whether the two are friends now."""
    if name_key(name) == name_key(user):
        raise SettingError("That is your own name.")
    return bool(_find_friend(graph, user, name)) or requests.ask(graph.store.inbox, user, name)


def drop_friend(graph: Graph, user: str, name: str) -> None:
    """End a friendship, withdraw a request or decline one."""
    requests.end(graph.store.inbox, user, name, _find_friend(graph, user, name))


def list_finds(graph: Graph, user: str, n: int) -> list[Find]:
    """The artists whom friends first played most lately, each once."""

    def read(session: Session) -> list[Find]:
        view = CypherView(session, graph.cache, "artist")
        profile, finds = Lookup(session, graph.cache).profile(view, user), dict[str, Find]()
        rows = catalogue.read_first_played(session, [*profile.friends], _FINDS_READ * n)
        whens = to_when((time.time() - np.array([row[3] for row in rows])) / DAY)
        for (key, name, friend, _), when in zip(rows, whens, strict=True):
            if name and key not in profile.hidden and not is_placeholder(name):
                finds.setdefault(key, Find(key, name, friend, when, key in profile.plays))
        edited = {
            name: view.profile(name) for name in profile.friends if view.overlay.has_edits(name)
        }
        return [
            find
            for find in finds.values()  # a friend may just have deleted that listen
            if not (theirs := edited.get(find.friend)) or find.id in theirs.excluded
        ][:n]

    return graph.live.read(read)


def _find_friend(graph: Graph, user: str, name: str) -> str | None:
    friends = graph.live.read_live(lambda _, overlay: overlay.consent.list_friends(user))
    alike = (friend for friend in friends if name_key(friend) == name_key(name))
    return name if name in friends else next(alike, None)
