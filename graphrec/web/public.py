"""The graph as callers of the API may see it: read-only, with no strangers and no exact places."""

from collections import defaultdict
from dataclasses import astuple, dataclass, replace
from hashlib import sha256
from typing import Any

from graphrec import models
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import NotFoundError, SettingError
from graphrec.graph import Graph, PathLike
from graphrec.models.friends import FriendSettings
from graphrec.recommend import builds as choosing
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.regions import Place, Region, Typical
from graphrec.recommend.serving import stored_profile
from graphrec.results import Match, Recommendation
from graphrec.runtime.progress import notice
from graphrec.store import stats as counting
from graphrec.store.base import Session
from graphrec.store.ladybug.resident import ResidentWalk
from graphrec.store.ladybug.store import EmbeddedSession
from graphrec.store.state import BuildInfo, State
from graphrec.store.view import CypherView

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
    users: int
    artists: int
    songs: int
    locations: int
    friendships: int
    models: dict[Level, list[Offer]]  # for each level that has plays, the default first


@dataclass(frozen=True)
class Listener:
    id: str
    friends: list[str]
    regions: list[Region]
    haunts: list[Place]


@dataclass(frozen=True)
class MappedRegion(Region):
    latitude: float | None  # of the middle of its towns
    longitude: float | None


class PublicGraph(Graph):
    def __init__(self, db: PathLike | None = None) -> None:
        super().__init__(db, read_only=True)

    def overview(self) -> Overview:
        def read(session: Session) -> Overview:
            offers = {
                level: [_offer(name) for name in _ready(session.state, level)]
                for level in LEVELS
                if session.state.sizes.get(level)
            }
            return Overview(*counting.counts(session), offers)

        return self.store.read(read)

    def revision(self) -> str:
        """New after any change to the data or to a model."""
        return sha256(self.store.state().marker()["state"].encode()).hexdigest()[:16]

    def list_for(
        self,
        user: str | None,
        *,
        model: str | None,
        level: str | None,
        near: tuple[float, float] | None = None,
        **asked: Any,
    ) -> list[Recommendation]:
        unbuilt = False
        if model is None:
            state = self.store.state()
            level = choosing.level_of(state, level)
            model = _ready(state, level)[0]
            unbuilt = model == "popular"
        elif ":" in model:
            _check_work(model)
        if near is not None:
            from graphrec.geo.coarsening import snapped

            latitude, longitude = snapped(*near)
            near = float(latitude), float(longitude)
        try:
            found = self.recommend(user, model=model, level=level, near=near, **asked)
        except NotFoundError:
            if user is None:
                raise
            raise _no_user(user) from None
        if unbuilt:
            notice(
                f"No model is built for {level}s, so these are the most heard. "
                f"Run `graphrec build --level {level}`."
            )
            return [_as_fallback(item) for item in found]
        return [item.without_strangers() for item in found]

    def alike(self, kind: Level, key: str, model: str | None, n: int) -> list[Match]:
        if model is None:
            built = _builds(self.store.state(), kind)
            comparing = [name for name in built if "item" in built[name].item_edges]
            model = min(comparing, key=lambda name: name != "item", default="item")
        return self.similar(kind, key, model=model, n=n)

    def listener(self, user: str) -> Listener:
        def friends(session: Session) -> list[str]:
            view = CypherView(session, "artist", None, self.cache)
            return list(stored_profile(view, Lookup(session, self.cache), user).friends)

        try:
            circle, places = self.store.read(friends), self.whereabouts(user)
        except NotFoundError:
            raise _no_user(user) from None
        if not places.regions and not places.haunts:
            return Listener(user, circle, [], [])
        from graphrec.geo.atlas import is_narrow
        from graphrec.geo.coarsening import snapped

        cells: dict[tuple[float, ...], float] = defaultdict(float)
        for haunt in places.haunts:
            cell = snapped(haunt.latitude, haunt.longitude)
            cells[tuple(round(float(angle), 2) for angle in cell)] += haunt.share
        haunts = [Place(north, east, round(share, 2)) for (north, east), share in cells.items()]
        wide = [region for region in places.regions if not is_narrow(region.id)]
        return Listener(user, circle, wide, haunts)

    def mapped_regions(self) -> list[MappedRegion]:
        from graphrec.geo.atlas import extents, is_narrow

        return [
            MappedRegion(*astuple(region), *extents().get(region.id, (None, None))[:2])
            for region in self.regions()
            if not is_narrow(region.id)
        ]

    def typical_of(self, region: str, level: str | None, n: int) -> list[Typical]:
        from graphrec.geo.atlas import is_narrow

        if is_narrow(region):
            raise SettingError(f"{region} is too small a region to be served. Ask for a wider one.")
        return self.typical(region, n=n, level=level)

    def _view(self, session: Session, level: Level, built: BuildInfo | None) -> CypherView:
        if built and session.state.sizes.get("places") and _reads_coordinates(built.name):
            from graphrec.recommend.privacy import CoarseWalk, WideRegionsWalk

            view = WideRegionsWalk if built.name == "auto" else CoarseWalk
            return view(session, level, built, self.cache)
        if isinstance(session, EmbeddedSession):
            return ResidentWalk(session, level, built, self.cache)
        return super()._view(session, level, built)


def _reads_coordinates(name: str) -> bool:
    """The cult models read places too, but only as regions."""
    return any(
        "places" in models.signals_of(factor) and not factor.startswith("cult")
        for factor in name.split("+")
    )


def _builds(state: State, level: Level) -> dict[str, BuildInfo]:
    builds = (built for _, built in sorted(state.models.items()) if built.level == level)
    return {built.name: built for built in builds if not choosing.is_emptied(built)}


def _ready(state: State, level: Level) -> list[str]:
    names = _builds(state, level).keys() - {"popular"}
    first = [name for name in (models.DEFAULT_MODEL, "user") if name in names]
    return [*first, *sorted(names.difference(first)), "popular"]


def _as_fallback(item: Recommendation) -> Recommendation:
    because = [replace(reason, contribution=0.0) for reason in item.because]
    return replace(item, score=0.0, fallback=True, because=because)


def _offer(name: str) -> Offer:
    return Offer(name, models.parse(name).takes_beta, "places" in models.signals_of(name))


def _check_work(spec: str) -> None:
    settings = models.parse(spec).settings
    if isinstance(settings, FriendSettings) and settings.neighbours > MOST_FRIENDS_OF_FRIENDS:
        raise SettingError(
            f"model: friends takes at most neighbours={MOST_FRIENDS_OF_FRIENDS} in a request."
        )


def _no_user(user: str) -> NotFoundError:
    """Without the library's hint, which names other users."""
    return NotFoundError(f"There is no user {user[:200]!r}.")
