"""User similarities by name."""

from typing import Any

from graphrec.models.measures.base import Measure
from graphrec.models.measures.chance import Chance
from graphrec.models.measures.cult import Cult
from graphrec.models.measures.geo import Centroid, Geo, SampledGeo
from graphrec.models.measures.product import product
from graphrec.models.measures.taste import Taste


def create_measure(name: str, settings: Any) -> Measure:
    """The similarity of this name, or the product of two, with these settings."""
    if "+" in name:
        return product(*(create_measure(factor, settings) for factor in name.split("+")))
    if name == "user":
        return Taste(settings.alpha, settings.counts, settings.shrink)
    if name == "cf":
        return Taste(counts=True)
    if name == "geo" and settings.emd == "sampled":
        return SampledGeo(settings.scale, settings.draws, settings.seed)
    if name == "geo":
        return Geo(settings.scale)
    if name == "geo-centroid":
        return Centroid(settings.scale)
    if name.startswith("cult-"):
        return Cult(name.removeprefix("cult-"), settings.seed)
    return Chance(settings.seed)
