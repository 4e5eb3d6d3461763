"""Models by name. A module is imported only when its model is asked for."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from graphrec.errors import SettingError
from graphrec.models.base import Model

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
_CLASSES = {
    "auto": "auto.Auto",
    "popular": "popular.Popular",
    "item": "item.ItemNeighbours",
    "ease": "ease.Ease",
    "rp3beta": "rp3beta.RP3Beta",
    "als": "als.Als",
    "tags": "tags.Tags",
    "friends": "friends.Friends",
    **dict.fromkeys(USER_SIMILARITIES, "user.UserNeighbours"),
}
MODEL_NAMES = tuple(_CLASSES)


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
    module, _, class_name = _class_path(name).rpartition(".")
    model_type = getattr(import_module(f"{__name__}.{module}"), class_name)
    settings_type = model_type.settings_for(name)
    try:
        return model_type(name, settings_type(**settings))
    except ValidationError as error:
        fault = error.errors()[0]
        key = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            known = ", ".join(settings_type.model_fields)
            raise SettingError(f"Model {name} has no setting {key!r}. It has: {known}.") from None
        raise SettingError(f"Model {name}, {key}={fault['input']}: {fault['msg']}.") from None


def signals_of(name: str) -> set[str]:
    """What a build of this model reads beside plays: any of friends, tags and places."""
    if name == "auto":
        return {"friends", "tags", "places"}
    if "geo" in name or "cult" in name:
        return {"places"}
    return {"tags"} if name == "tags" else set()


def _class_path(name: str) -> str:
    factors = name.split("+")
    for factor in factors:
        if factor not in _CLASSES:
            close = get_close_matches(factor, MODEL_NAMES, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose: {', '.join(MODEL_NAMES)}."
            raise SettingError(f"There is no model {factor!r}. {hint}")
    if len(factors) > 1 and not (len(factors) == 2 == len(set(factors) & set(USER_SIMILARITIES))):
        raise SettingError(
            f"{name} is not a product of two user similarities: {', '.join(USER_SIMILARITIES)}."
        )
    return _CLASSES[factors[0]]
