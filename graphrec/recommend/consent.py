"""Who shares with whom, and so which people and music a member may see."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from graphrec.data.events import Settings
from graphrec.data.vocabulary import Level
from graphrec.runtime.cache import Cache
from graphrec.store import catalogue
from graphrec.store.base import Session
from graphrec.store.inbox.members import read_departures, read_members
from graphrec.store.library import read_playable
from graphrec.store.pending import Pending
from graphrec.store.settings import read_stored_settings
from graphrec.store.view import CypherView


class Consent:
    """For one request. Somebody who never was a member shares with their friends."""

    def __init__(self, session: Session, cache: Cache, pending: Pending) -> None:
        self._session, self._cache = session, cache
        self.members: dict[str, Settings] = read_members(pending.inbox)
        self.departed = set(read_departures(pending.inbox))
        self._changes = pending.list_events(["friend", "unfriend"])
        # In a restored graph, they hold for those who have not been invited again.
        stored = cache.get("settings", session.state.token, lambda: read_stored_settings(session))
        self._settings = stored | self.members
        self._sharers: dict[str, set[str]] = {}

    def update_friends(self, user: str, stored: Sequence[str]) -> list[str]:
        """All of a user's friends, with the pending changes."""
        friends = set(stored)
        for event in self._changes:
            if user in (pair := {event.user, event.other or ""}):
                friends = friends | pair if event.kind == "friend" else friends - pair
        return sorted(friends - self.departed - {user})

    def list_friends(self, user: str) -> list[str]:
        """The same, with the stored ones read from the graph."""
        stored = self._cache.get("members' friends", self._session.state.token, dict[str, list])
        if user not in stored:
            stored[user] = self._view.friends_of([user]).get(user, [])
        return self.update_friends(user, stored[user])

    def list_sharers(self, member: str) -> set[str]:
        """Those who share with a member, who is one of them."""
        if member not in self._sharers:
            everyone = (user for user, own in self.members.items() if own.sharing == "everyone")
            friends = self.drop_withholding(self.list_friends(member))
            self._sharers[member] = {member, *friends, *everyone}
        return self._sharers[member]

    def drop_withholding(self, users: Collection[str]) -> list[str]:
        """Without those who share with nobody."""
        return [user for user in users if self._settings.get(user, Settings()).sharing != "nobody"]

    def select_visible(
        self,
        level: Level,
        listeners: Mapping[str, int],
        member: str | None,
        list_own: Callable[[], Collection[str]],
    ) -> set[str]:
        """The items that two people have heard, or somebody who shares with `member`.

        An item that nobody has heard must be in the library. With no `member`, only what those
        who have left brought is hidden. `list_own` gives what the member has named themselves.
        """
        gone = len(self.departed)
        doubtful = [item for item, n in listeners.items() if n < gone + (2 if member else 1)]
        heard_by, hidden = self._read_listeners(level, [i for i in doubtful if listeners[i]]), set()
        for item in doubtful:
            users = set(heard_by.get(item, ())) - self.departed
            if len(users) == 1:
                is_visible = member is None or users <= self.list_sharers(member)
            else:
                is_visible = bool(users) or (member is None and not listeners[item])
            if not (is_visible or (not users and item in self._read_library(level))):
                hidden.add(item)
        return listeners.keys() - (hidden and hidden.difference(list_own()))

    def _read_library(self, level: Level) -> frozenset[str]:
        return read_playable(self._session, self._cache, level)

    def _read_listeners(self, level: Level, items: list[str]) -> dict[str, list[str]]:
        key, token = ("items' listeners", level), self._session.state.token
        kept: dict[str, list[str]] = self._cache.get(key, token, dict)
        kept |= catalogue.read_listeners(self._session, level, [i for i in items if i not in kept])
        return {item: kept.get(item, []) for item in items}

    @cached_property
    def _view(self) -> CypherView:
        return CypherView(self._session, self._cache, "artist")
