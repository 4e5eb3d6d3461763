"""Settings of the user-based models. A product has those of both its factors."""

from functools import cache
from typing import Literal

from pydantic import Field

from graphrec.models.base import Alpha, Neighbours, Power, Seed, Settings


class UserSettings(Settings):
    """What every user-based model takes."""

    query_keys = Settings.query_keys | {"q", "score", "friends"}

    neighbours: Neighbours = Field(100, description="how many of the most similar are kept")
    q: Power = Field(1.0, description="the power of a similarity in a score")
    score: Literal["sum", "grow"] = Field("sum", description="how neighbours become a list")
    friends: Literal["default", "paper"] = Field("default", description="how β rescales friends")


class TasteSettings(UserSettings):
    """For `user` as a factor of a product."""

    alpha: Alpha = Field(0.5, description="the user's own share of the denominator")
    counts: bool = Field(False, description="compare play counts, not just what was heard")
    shrink: float = Field(0.0, ge=0, description="added to the denominator")


class TasteAloneSettings(TasteSettings):
    """For `user` by itself."""

    q: Power = Field(3.0, description="the power of a similarity in a score")


class SeededSettings(UserSettings):
    """For the similarities that draw random numbers."""

    seed: Seed = Field(0, description="seeds random values, draws and the order of ties")


class DistanceSettings(UserSettings):
    """For the similarities by distance."""

    scale: float = Field(1.0, ge=0.001, le=1e6, description="the km that halve a similarity")


class GeoSettings(DistanceSettings, SeededSettings):
    """For `geo`."""

    emd: Literal["components", "sampled"] = Field("components", description="what is moved")
    draws: int = Field(100, ge=1, le=2000, description="points a user, with emd=sampled")


_OF_SIMILARITY: dict[str, type[UserSettings]] = {
    "user": TasteSettings,
    "cf": UserSettings,
    "random": SeededSettings,
    "geo": GeoSettings,
    "geo-centroid": DistanceSettings,
    "cult-continent": SeededSettings,
    "cult-country": SeededSettings,
    "cult-state": SeededSettings,
}


@cache
def choose_settings_class(name: str) -> type[UserSettings]:
    """The class of the settings of one similarity, or of a product such as `cf+geo`."""
    if name == "user":
        return TasteAloneSettings
    first, *others = (_OF_SIMILARITY[factor] for factor in name.split("+"))
    if not others or issubclass(first, others[0]):
        return first
    if issubclass(others[0], first):
        return others[0]
    return type("ProductSettings", (first, others[0]), {"__module__": __name__})
