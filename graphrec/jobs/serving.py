"""Lists and similar things, from one revision of the graph."""

from collections.abc import Sequence

from graphrec import models
from graphrec.errors import DataError, NotFoundError, SettingError
from graphrec.jobs.lookup import Lookup
from graphrec.models.base import Model
from graphrec.models.lists import Ask, serve_list
from graphrec.models.user import UserNeighbours
from graphrec.profile import Profile
from graphrec.progress import notice
from graphrec.results import Match, Recommendation
from graphrec.store.walk import GraphWalk

# At the song level, liking an artist stands for their most heard songs.
_SONGS_FOR_AN_ARTIST = 5


def stored_profile(walk: GraphWalk, lookup: Lookup, user: str) -> Profile:
    profile = walk.profile(user)
    if profile is None:
        raise lookup.not_found("user", user)
    return profile


def newcomer_profile(
    walk: GraphWalk,
    lookup: Lookup,
    model: Model,
    like: Sequence[str],
    near: tuple[float, float] | None,
    country: str | None,
) -> Profile:
    plays = {item: 1 for text in like for item in _liked(walk, lookup, text)}
    if near is None and country is None:
        return Profile("", plays)
    from graphrec.places import newcomer_place

    mixture, regions = newcomer_place(near, country)
    if "places" not in models.signals_of(model.name):
        raise SettingError(
            f"Model {model.name} does not use places. Use auto, geo or cult-country."
        )
    if not walk.session.state.sizes.get("places"):
        if not plays:
            raise DataError("The graph holds no places. Name a few artists with --like.")
        notice("The graph holds no places, so this list comes from what you like alone.")
    return Profile("", plays, mixture=mixture, regions=regions)


def _liked(walk: GraphWalk, lookup: Lookup, text: str) -> list[str]:
    if walk.level == "artist":
        return [lookup.item("artist", text, prefer="name")]
    try:
        songs = walk.songs_by([lookup.item("artist", text, prefer="name")])
    except NotFoundError as no_artist:
        try:
            return [lookup.item("song", text, prefer="name")]
        except NotFoundError as no_song:
            raise NotFoundError(f"{no_artist} {no_song}") from None
    if not songs:
        raise DataError(f"The graph holds no songs by {text!r}. Try --level artist.")
    return sorted(songs, key=lambda song: (-songs[song], song))[:_SONGS_FOR_AN_ARTIST]


def recommendations(
    walk: GraphWalk, model: Model, profile: Profile, n: int, ask: Ask
) -> list[Recommendation]:
    found = serve_list(model, walk, profile, n, ask)
    if ask.beta and not profile.friends:
        notice("β changes nothing here: this listener has no friends in the graph.")
    if found and found[0].fallback:
        notice(f"Model {model.name} found nothing to go on, so these are the most heard.")
    artists = walk.artist_names_of([item.id for item in found]) if walk.level == "song" else {}
    return [
        Recommendation(
            rank, item.id, item.name, item.score, item.fallback, item.because, artists.get(item.id)
        )
        for rank, item in enumerate(found, 1)
    ]


def similar_users(walk: GraphWalk, model: Model, profile: Profile) -> dict[str, float]:
    if isinstance(model, UserNeighbours):
        return model.neighbours_of(walk, profile)
    if model.name == "popular" or "user" not in walk.built.user_edges:
        raise SettingError(f"Model {model.name} does not compare users. Try -m user.")
    return walk.neighbours(profile.id, "user")


def similar_items(walk: GraphWalk, model: Model, item: str) -> dict[str, float]:
    if model.name == "popular" or "item" not in walk.built.item_edges:
        raise SettingError(f"Model {model.name} does not compare {walk.level}s. Try -m item.")
    return walk.nearest_items(item, "item")


def best_matches(scores: dict[str, float], n: int, walk: GraphWalk | None) -> list[Match]:
    """With `walk`, the ids are items and get their names."""
    best = sorted(scores, key=lambda key: (-float(f"{scores[key]:.10g}"), key))[:n]
    names = walk.names(best) if walk else {}
    return [Match(key, names.get(key, key), scores[key]) for key in best]
