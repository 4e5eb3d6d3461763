"""Which settings a spec stands for on a graph, and whether its build can serve them."""

from graphrec import models
from graphrec.data.vocabulary import LEVELS, Level
from graphrec.errors import DataError, SettingError
from graphrec.models.base import Model
from graphrec.store.state import BuildInfo, State, model_key

# A model is built again once this share of its data is newer than it is.
REBUILD_AT = 0.1


def level_of(state: State, level: str | None) -> Level:
    chosen = next((known for known in LEVELS if known == (level or state.default_level)), None)
    if chosen is None:
        raise SettingError(f"The level must be artist or song, not {level!r}.")
    if not state.sizes.get(chosen):
        raise DataError(f"The graph holds no plays of {chosen}s.")
    return chosen


def resolve_settings(model: Model, state: State, level: Level, *, as_built: bool) -> Model:
    """A spec with no build setting of its own takes the tuned ones, or those last built."""
    given = model.settings.model_dump(exclude_unset=True)
    if given.keys() - model.settings.query_keys:
        return model
    key = model_key(model.name, level)
    settings = dict(state.tuned.get(key, {}))
    if as_built and key in state.models:
        settings |= state.models[key].settings
    return models.create(model.name, settings | given) if settings else model


def is_emptied(built: BuildInfo) -> bool:
    """Whether only its settings are left, as after `merge-artists` on a graph of format 1."""
    return built.outdated and not built.builds


def build_for(model: Model, state: State, level: Level) -> BuildInfo | None:
    built = state.models.get(model_key(model.name, level))
    usable = built and not is_emptied(built) and built.settings == model.settings.for_build()
    return built if usable else None


def behind(built: BuildInfo, state: State) -> float:
    if built.outdated:
        return 1.0
    shares = (
        (state.changes.get(signal, 0) - built.changes.get(signal, 0))
        / max(state.sizes.get(signal, 0), 1)
        for signal in (built.level, *models.signals_of(built.name))
    )
    return min(max(shares), 1.0)


def is_current(built: BuildInfo | None, state: State) -> bool:
    return built is not None and behind(built, state) < REBUILD_AT
