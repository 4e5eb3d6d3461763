"""User similarities by name."""

from typing import Any

from graphrec.models.measures.base import Measure
from graphrec.models.measures.cosine import AsymmetricCosine
from graphrec.models.measures.cult import Cult
from graphrec.models.measures.geo import Centroid, Geo, SampledGeo
from graphrec.models.measures.product import multiply_measures
from graphrec.models.measures.random_pairs import RandomSimilarity


def create_measure(name: str, settings: Any) -> Measure:
    """The similarity of this name, or the product of two, with these settings."""
    if "+" in name:
        return multiply_measures(*(create_measure(factor, settings) for factor in name.split("+")))
    if name == "user":
        return AsymmetricCosine(settings.alpha, settings.counts, settings.shrink)
    if name == "cf":
        return AsymmetricCosine(counts=True)
    if name == "geo" and settings.emd == "sampled":
        return SampledGeo(settings.scale, settings.draws, settings.seed)
    if name == "geo":
        return Geo(settings.scale)
    if name == "geo-centroid":
        return Centroid(settings.scale)
    if name.startswith("cult-"):
        return Cult(name.removeprefix("cult-"), settings.seed)
    return RandomSimilarity(settings.seed)
