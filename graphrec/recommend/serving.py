"""Lists and similar things, from one revision of the graph."""

from collections.abc import Sequence

from graphrec import models
from graphrec.data.profile import Profile
from graphrec.errors import DataError, NotFoundError, SettingError
from graphrec.models.base import Model
from graphrec.models.query import Query
from graphrec.models.user import UserNeighbours
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.pipeline import serve_list
from graphrec.results import Match, Recommendation
from graphrec.runtime.progress import notice
from graphrec.store.view import CypherView

# At the song level, liking an artist stands for their most heard songs.
_SONGS_FOR_AN_ARTIST = 5


def stored_profile(view: CypherView, lookup: Lookup, user: str) -> Profile:
    profile = view.profile(user)
    if profile is None:
        raise lookup.not_found("user", user)
    return profile


def newcomer_profile(
    view: CypherView,
    lookup: Lookup,
    model: Model,
    like: Sequence[str],
    near: tuple[float, float] | None,
    country: str | None,
) -> Profile:
    plays = {item: 1 for text in like for item in _liked(view, lookup, text)}
    if near is None and country is None:
        return Profile("", plays)
    from graphrec.geo.places import newcomer_place

    mixture, regions = newcomer_place(near, country)
    if "places" not in models.signals_of(model.name):
        raise SettingError(
            f"Model {model.name} does not use places. Use auto, geo or cult-country."
        )
    if not view.session.state.sizes.get("places"):
        if not plays:
            raise DataError("The graph holds no places. Name a few artists with --like.")
        notice("The graph holds no places, so this list comes from what you like alone.")
    return Profile("", plays, mixture=mixture, regions=regions)


def _liked(view: CypherView, lookup: Lookup, text: str) -> list[str]:
    if view.level == "artist":
        return [lookup.item("artist", text, prefer="name")]
    try:
        songs = view.songs_by([lookup.item("artist", text, prefer="name")])
    except NotFoundError as no_artist:
        try:
            return [lookup.item("song", text, prefer="name")]
        except NotFoundError as no_song:
            raise NotFoundError(f"{no_artist} {no_song}") from None
    if not songs:
        raise DataError(f"The graph holds no songs by {text!r}. Try --level artist.")
    return sorted(songs, key=lambda song: (-songs[song], song))[:_SONGS_FOR_AN_ARTIST]


def recommendations(
    view: CypherView, model: Model, profile: Profile, n: int, query: Query
) -> list[Recommendation]:
    found = serve_list(model, view, profile, n, query)
    if query.beta and not profile.friends:
        notice("β changes nothing here: this listener has no friends in the graph.")
    if found and found[0].fallback:
        notice(f"Model {model.name} found nothing to go on, so these are the most heard.")
    artists = view.artist_names_of([item.id for item in found]) if view.level == "song" else {}
    return [
        Recommendation(
            rank, item.id, item.name, item.score, item.fallback, item.because, artists.get(item.id)
        )
        for rank, item in enumerate(found, 1)
    ]


def similar_users(view: CypherView, model: Model, profile: Profile) -> dict[str, float]:
    if isinstance(model, UserNeighbours):
        return model.neighbours_of(view, profile)
    if model.name == "popular" or "user" not in view.built.user_edges:
        raise SettingError(f"Model {model.name} does not compare users. Try -m user.")
    return view.neighbours(profile.id, "user")


def similar_items(view: CypherView, model: Model, item: str) -> dict[str, float]:
    if model.name == "popular" or "item" not in view.built.item_edges:
        raise SettingError(f"Model {model.name} does not compare {view.level}s. Try -m item.")
    return view.nearest_items(item, "item")


def best_matches(scores: dict[str, float], n: int, view: CypherView | None) -> list[Match]:
    """With `walk`, the ids are items and get their names."""
    best = sorted(scores, key=lambda key: (-float(f"{scores[key]:.10g}"), key))[:n]
    names = view.names(best) if view else {}
    return [Match(key, names.get(key, key), scores[key]) for key in best]
