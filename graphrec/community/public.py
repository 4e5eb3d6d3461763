"""The graph as callers of the API may see it: read-only, with no strangers and no exact places."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar

from graphrec import models
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import NotFoundError, SettingError, StoreError
from graphrec.geo.atlas import extents, is_narrow
from graphrec.geo.coarsening import snap_to_cells
from graphrec.geo.places import check_point
from graphrec.graph import Graph, PathLike
from graphrec.models import Model
from graphrec.models.friends import FriendSettings
from graphrec.models.visibility import Visibility
from graphrec.recommend.groups import as_members
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.marks import Mark, list_marked
from graphrec.recommend.regions import Place, Region, Typical, to_region_id
from graphrec.recommend.social import add_friend_reasons
from graphrec.results import MarkedItem, Match, PlaylistTrack, Recommendation
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store import builds, stats
from graphrec.store.base import Session
from graphrec.store.songs import count_songs, has_song_crowd
from graphrec.store.state import BuildInfo, State
from graphrec.store.view import CypherView

Item = TypeVar("Item", bound=Recommendation)

# The one setting that needs no build and has no bound of its own.
MOST_FRIENDS_OF_FRIENDS = 1000


@dataclass(frozen=True)
class Offer:
    """A model that can answer now."""

    name: str
    takes_beta: bool
    takes_place: bool


@dataclass(frozen=True)
class Overview:
    """The graph's size, and the models that can answer."""

    users: int
    artists: int
    songs: int
    locations: int
    friendships: int
    models: dict[Level, list[Offer]]  # for each level that can be listed, the default first


@dataclass(frozen=True)
class Listener:
    """A listener's friends, and where they listen, to about 10 km."""

    id: str
    friends: list[str]
    regions: list[Region]
    haunts: list[Place]


@dataclass(frozen=True)
class MappedRegion(Region):
    """A region with its place on the map."""

    latitude: float | None  # of the middle of its towns
    longitude: float | None


class PublicGraph(Graph):
    """A read-only graph whose answers are fit for anyone who can reach the server."""

    _names_strangers = False

    def __init__(self, db: PathLike | None = None) -> None:
        super().__init__(db, read_only=True)

    def overview(self) -> Overview:
        """The counts, and the models that can answer at each level."""

        def read(session: Session) -> Overview:
            scored = {level: level for level in LEVELS if session.state.sizes.get(level)}
            if not has_song_crowd(session) and count_songs(session):
                scored["song"] = "artist"
            offers = {
                level: [*map(_offer, _ready(session.state, by))] for level, by in scored.items()
            }
            return Overview(*stats.count_contents(session), offers)

        return self.store.read(read)

    def has_had_members(self) -> bool:
        """Whether the graph holds anything from an inbox. One that cannot be read holds nothing."""
        try:
            return bool(self.store.state().folded)
        except StoreError:
            return False

    def revision(self) -> str:
        """New after any change to the data or to a model."""
        return sha256(self.store.state().marker()["state"].encode()).hexdigest()[:16]

    def can_list(self, level: str | None) -> bool:
        """Whether the graph has any plays, and any songs if those are asked for."""
        sizes = self.store.state().sizes
        if level == "song" and not self.store.read(count_songs):
            return False
        return any(map(sizes.get, ["artist"] if level == "artist" else LEVELS))

    def takes_beta(self, model: str | None, level: str | None) -> bool:
        """Whether friends can be turned up in this model, or else in the one that would answer."""
        return (models.resolve(model) if model else self._default_model(level)).takes_beta

    def list_for(
        self,
        user: str | Sequence[str] | None,
        *,
        model: str | None,
        level: str | None,
        near: tuple[float, float] | None = None,
        mark_friends: bool = False,
        **asked: Any,
    ) -> list[Recommendation]:
        """`recommend` with no stranger named. With no `model`, a built one answers."""
        unbuilt = False
        if model is None:
            model = self._default_model(level).name
            unbuilt = model == "popular"
        elif ":" in model:
            _check_work(model)
        if near is not None:
            check_point(*near)
            latitude, longitude = snap_to_cells(*near)
            near = float(latitude), float(longitude)
        try:
            found = self.recommend(user, model=model, level=level, near=near, **asked)
        except NotFoundError:
            for name in as_members(user):
                if not self._read(_has_user, name):
                    raise _no_user(name) from None
            raise  # an artist or a tag, then
        if mark_friends and len(users := as_members(user)) == 1:
            self._read(add_friend_reasons, users[0], level, found)
        if unbuilt:
            self._tell_of_no_build(level)
            return [_as_fallback(item) for item in found]
        return [_without_narrow_regions(item.without_strangers()) for item in found]

    def playlist_for(self, user: Sequence[str], **asked: Any) -> list[PlaylistTrack]:
        """`playlist`, with no file or address. A stored one is shown, and a new one is not kept."""
        if ":" in (model := asked["model"] or ""):
            _check_work(model)
        for name in user:
            if not self._read(_has_user, name):
                raise _no_user(name)
        tracks = self.playlist(user, **asked)
        if not model and self._default_model("song").name == "popular":
            self._tell_of_no_build("song")
        return [replace(_without_narrow_regions(track), location=None) for track in tracks]

    def alike(self, kind: Level, key: str, model: str | None, n: int) -> Sequence[Match]:
        """`similar` for items. With no `model`, a built one that compares items answers."""
        if model is None:
            built = _builds(self.store.state(), kind)
            comparing = [name for name in built if "item" in built[name].item_edges]
            model = min(comparing, key=lambda name: name != "item", default="item")
        return self.similar(kind, key, model=model, n=n)

    def listener(self, user: str) -> Listener:
        """A stored user's friends and coarse places."""

        def friends(session: Session) -> list[str]:
            view = CypherView(session, self.cache, "artist")
            return list(Lookup(session, self.cache).profile(view, user).friends)

        try:
            circle, places = self.live.read(friends), self.whereabouts(user)
        except NotFoundError:
            raise _no_user(user) from None
        if not places.regions and not places.haunts:
            return Listener(user, circle, [], [])
        cells: dict[tuple[float, ...], float] = defaultdict(float)
        for haunt in places.haunts:
            cell = snap_to_cells(haunt.latitude, haunt.longitude)
            cells[tuple(round(float(angle), 2) for angle in cell)] += haunt.share
        haunts = [Place(north, east, round(share, 2)) for (north, east), share in cells.items()]
        wide = [region for region in places.regions if not is_narrow(region.id)]
        return Listener(user, circle, wide, haunts)

    def marked(self, mark: Mark, user: str) -> list[MarkedItem]:
        """What a stored user hides or loves."""
        try:
            return self._read(list_marked, mark, user)
        except NotFoundError:
            raise _no_user(user) from None

    def mapped_regions(self) -> list[MappedRegion]:
        """The regions that are wide enough to be shown."""
        return [
            MappedRegion(*astuple(region), *extents().get(region.id, (None, None))[:2])
            for region in self.regions()
            if not is_narrow(region.id)
        ]

    def typical_of(self, region: str, level: str | None, n: int) -> list[Typical]:
        """`typical`, for a region that is wide enough to be shown."""
        if is_narrow(to_region_id(region)):
            raise SettingError(f"{region} is too small a region to be served. Ask for a wider one.")
        return self.typical(region, n=n, level=level)

    def _default_model(self, level: str | None) -> Model:
        def choose(session: Session) -> str:
            state, scored = session.state, _choose_scored_level(session, level)
            version = tuple((built.token, built.outdated) for built in state.models.values())
            return self.cache.get(("default", scored), version, lambda: _ready(state, scored)[0])

        return models.resolve(self.store.read(choose))

    def _tell_of_no_build(self, level: str | None) -> None:
        level = self.store.read(lambda session: _choose_scored_level(session, level))
        notice(
            f"No model is built for {level}s, so these are the most heard. "
            f"Run `graphrec build --level {level}`."
        )

    def _visibility(self, model: Model, session: Session) -> Visibility:
        visibility = model.visibility
        if not (visibility.coordinates and session.state.sizes.get("places")):
            return visibility
        return replace(visibility, exact=False, hidden_regions=_narrow_regions())


@cache
def _narrow_regions() -> frozenset[str]:
    return frozenset(filter(is_narrow, extents()))


def _choose_scored_level(session: Session, level: str | None) -> Level:
    by_artist = level == "song" and not has_song_crowd(session)
    return builds.choose_level(session.state, "artist" if by_artist else level)


def _builds(state: State, level: Level) -> dict[str, BuildInfo]:
    return {
        built.name: built
        for _, built in sorted(state.models.items())
        if built.level == level and not builds.is_emptied(built) and builds.stored_model(built)
    }


def _ready(state: State, level: Level) -> list[str]:
    names = _builds(state, level).keys() - {"popular"}
    first = [name for name in (models.DEFAULT_MODEL, "user") if name in names]
    return [*first, *sorted(names.difference(first)), "popular"]


def _as_fallback(item: Recommendation) -> Recommendation:
    because = [replace(reason, contribution=0.0) for reason in item.because]
    return replace(item, score=0.0, fallback=True, because=because)


def _without_narrow_regions(item: Item) -> Item:
    """Any model that reads regions could give one as a reason."""
    because = [
        replace(why, id="", name="a small region")
        if why.kind == "place" and is_narrow(why.id)
        else why
        for why in item.because
    ]
    return item if because == item.because else replace(item, because=because)


def _offer(name: str) -> Offer:
    model = models.create(name, {})
    return Offer(name, model.takes_beta, model.reads_places)


def _check_work(spec: str) -> None:
    settings = models.parse(spec).settings
    if isinstance(settings, FriendSettings) and settings.neighbours > MOST_FRIENDS_OF_FRIENDS:
        raise SettingError(
            f"model: friends takes at most neighbours={MOST_FRIENDS_OF_FRIENDS} in a request."
        )


def _has_user(session: Session, cache: Cache, user: str) -> bool:
    return Lookup(session, cache).has_user(user)


def _no_user(user: str) -> NotFoundError:
    """Without the library's hint, which names other users."""
    return NotFoundError(f"There is no user {user[:200]!r}.")
