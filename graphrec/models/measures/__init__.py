"""User similarities by name."""

from typing import Any

from graphrec.models.measures.base import Measure
from graphrec.models.measures.chance import Chance
from graphrec.models.measures.taste import Taste


def measure_of(name: str, settings: Any) -> Measure:
    if name == "user":
        return Taste(settings.alpha, settings.counts, settings.shrink)
    if name == "cf":
        return Taste(counts=True)
    return Chance(settings.seed)
