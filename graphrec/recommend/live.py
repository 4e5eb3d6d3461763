"""Reading a graph that has members: with their pending events, and for one viewer's eyes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from graphrec.data.vocabulary import Level
from graphrec.models.view import KnownNames, Marks
from graphrec.recommend.consent import Consent
from graphrec.recommend.pending import PendingTaste
from graphrec.runtime.cache import Cache
from graphrec.store.base import Reader, Session, Store
from graphrec.store.overlay import Overlay
from graphrec.store.pending import Pending, read_with_pending
from graphrec.store.view import CypherView

T = TypeVar("T")


@dataclass(frozen=True)
class LiveReader(Reader):
    """Gives each session an overlay, if the graph has an inbox."""

    store: Store
    cache: Cache
    viewer: str | None

    def read(self, job: Callable[[Session], T], *, unfinished_ok: bool = False) -> T:
        if self.viewer is None and not self.store.inbox.exists():
            return self.store.read(job)
        return self.read_live(lambda session, _: job(session))

    def read_live(self, job: Callable[[Session, "LiveOverlay"], T]) -> T:
        """`read` for a job that asks the overlay itself."""

        def lay_over(session: Session, pending: Pending) -> T:
            overlay = LiveOverlay(session, self.cache, pending, self.viewer)
            return job(session.with_overlay(overlay), overlay)

        return read_with_pending(self.store, lay_over)


class LiveOverlay(Overlay):
    """For one request. `session` is the bare one."""

    def __init__(
        self, session: Session, cache: Cache, pending: Pending, viewer: str | None
    ) -> None:
        self._session, self._cache, self.pending, self.viewer = session, cache, pending, viewer
        # Read now, since a blend's other threads would see another state of the inbox.
        self.consent = Consent(session, cache, pending)
        self._tastes: dict[str, PendingTaste] = {}
        self._own: dict[tuple[Level, str], set[str]] = {}

    def has_user(self, user: str, is_stored: bool) -> bool:
        if self.viewer is not None and user not in self.consent.list_sharers(self.viewer):
            return False
        return user in self.consent.members or (is_stored and user not in self.consent.departed)

    def has_edits(self, user: str) -> bool:
        return bool(self._taste_of(user).edits)

    def update_plays(self, user: str, level: Level, plays: dict[str, int]) -> dict[str, int]:
        return self._taste_of(user).update_plays(level, plays)

    def count_since(self, user: str, level: Level, moment: int) -> dict[str, int]:
        return self._taste_of(user).count_since(level, moment)

    def list_new_names(self, user: str) -> KnownNames | None:
        return self._taste_of(user).list_names()

    def update_marks(self, user: str, marks: Marks) -> Marks:
        return self._taste_of(user).update_marks(marks)

    def update_friends(self, user: str, friends: Sequence[str]) -> Sequence[str]:
        friends = self.consent.update_friends(user, friends)
        if self.viewer is None:
            return friends
        return sorted(self.consent.list_sharers(self.viewer).intersection(friends))

    def list_sources(self, users: Sequence[str], friends: Collection[str]) -> Collection[str]:
        members = self._list_viewers(users)
        if not members:
            return self.consent.drop_withholding(friends)
        shared = set.intersection(*map(self.consent.list_sharers, members))
        return shared if self.viewer or len(members) == len(users) else shared.intersection(friends)

    def select_visible(
        self, level: Level, listeners: Mapping[str, int], users: Sequence[str] = ()
    ) -> Collection[str]:
        visible = set(listeners)
        viewers: Sequence[str | None] = self._list_viewers(users)
        for member in viewers or [None]:
            list_own = partial(self._list_own, level, member)
            visible &= self.consent.select_visible(level, listeners, member, list_own)
        return visible

    def _list_viewers(self, users: Sequence[str]) -> list[str]:
        return [self.viewer] if self.viewer else [u for u in users if u in self.consent.members]

    def _list_own(self, level: Level, member: str | None) -> Collection[str]:
        if member is None:
            return ()
        if (level, member) not in self._own:
            view = CypherView(self._session.with_overlay(self), self._cache, level)
            marks, plays = view.marks(member), self.update_plays(member, level, {})
            prefix = "song_" * (level == "song")
            named = getattr(marks, f"{prefix}hides"), getattr(marks, f"{prefix}loves")
            self._own[level, member] = set(plays).union(*named)
        return self._own[level, member]

    def _taste_of(self, user: str) -> PendingTaste:
        if user not in self._tastes:
            self._tastes[user] = PendingTaste(self._session, self._cache, self.pending, user)
        return self._tastes[user]
