"""Models by name: ours, those of installed packages, and classes that this process was given."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import isabstract
from pkgutil import resolve_name
from typing import Any

from graphrec.errors import SettingError
from graphrec.models.base import SIGNALS, Model

ModelLike = str | Model | type[Model]

ENTRY_POINT_GROUP = "graphrec.models"
DEFAULT_MODEL = "auto"
USER_SIMILARITIES = (
    "user",
    "cf",
    "random",
    "geo",
    "geo-centroid",
    "cult-continent",
    "cult-country",
    "cult-state",
)
# A module is imported only when its model is asked for.
_BUILT_IN = {
    "auto": "auto.model:Auto",
    "popular": "popular:Popular",
    "item": "item:ItemNeighbours",
    "ease": "ease:Ease",
    "rp3beta": "rp3beta:RP3Beta",
    "als": "als:Als",
    "tags": "tags:Tags",
    "friends": "friends:Friends",
    **dict.fromkeys(USER_SIMILARITIES, "user:UserNeighbours"),
}
MODEL_NAMES = tuple(_BUILT_IN)
_given: dict[str, type[Model]] = {}


def resolve(model: ModelLike) -> Model:
    """The model that a spec, a class or an instance stands for. Its name works from then on."""
    if isinstance(model, str):
        return parse(model)
    kind = model if isinstance(model, type) else type(model)
    _check_class(kind)
    instance = model() if isinstance(model, type) else model
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.+-]*", instance.name):
        raise SettingError(f"Name the model in lower case, digits and hyphens: {instance.name!r}.")
    if instance.name.partition("+")[0] not in _BUILT_IN:
        _given[instance.name] = kind
    elif kind is not _find_class(instance.name):
        raise SettingError(f"{instance.name} is a model of graphrec's. Give yours another `name`.")
    return instance


def parse(spec: str) -> Model:
    """The model that `name:key=value,…` stands for."""
    name, _, pairs = spec.lower().partition(":")
    given: dict[str, str] = {}
    for pair in filter(str.strip, pairs.split(",")):
        key, equals, value = (word.strip() for word in pair.partition("="))
        if not equals or key in given:
            raise SettingError(f"In {spec!r}, give each setting once, as key=value.")
        given[key] = value
    return create("+".join(word.strip() for word in name.split("+")), given)


def create(name: str, settings: Mapping[str, Any]) -> Model:
    """The model of this name with these settings. Raises `SettingError` if there is none."""
    return _find_class(name)(name, **settings)


def _find_class(name: str) -> type[Model]:
    factors = name.split("+")
    kinds = [_find_factor(factor) for factor in factors]
    if len(factors) > 1 and not (len(factors) == 2 == len(set(factors) & set(USER_SIMILARITIES))):
        raise SettingError(
            f"{name} is not a product of two user similarities: {', '.join(USER_SIMILARITIES)}."
        )
    return kinds[0]


def _find_factor(name: str) -> type[Model]:
    if name in _BUILT_IN:
        return resolve_name(f"{__package__}.{_BUILT_IN[name]}")
    if name in _given:
        return _given[name]
    if name not in _installed():
        known = [*MODEL_NAMES, *_given, *_installed()]
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose: {', '.join(known)}."
        raise SettingError(f"There is no model {name!r}. {hint}")
    entry = _installed()[name]
    try:
        kind = entry.load()
        _check_class(kind)
    except Exception as error:  # importing another package can raise anything
        raise SettingError(f"Model {name} cannot be loaded from {entry.value}: {error}") from error
    return kind


@cache
def _installed() -> dict[str, EntryPoint]:
    return {entry.name.lower(): entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _check_class(kind: Any) -> None:
    name = getattr(kind, "__name__", type(kind).__name__)
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise SettingError(
            f"A model is a spec such as 'user:q=2', or a subclass of graphrec.models.Model, "
            f"not {name}."
        )
    if isabstract(kind):
        raise SettingError(f"{name} lacks the method {min(kind.__abstractmethods__)}.")
    if kind.__init__ is not Model.__init__:
        raise SettingError(
            f"{name} has an __init__ of its own. Declare its parameters in `settings_type`, so "
            "that they are stored with a build."
        )
    if not isinstance(kind.reads, property) and not set(kind.reads) <= SIGNALS:
        raise SettingError(f"{name}.reads is a set of any of: {', '.join(sorted(SIGNALS))}.")
