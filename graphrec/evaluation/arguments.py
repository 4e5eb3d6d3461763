"""What the public functions take, and a check that names the argument at fault."""

import os
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import cache, wraps
from itertools import chain, count
from typing import Annotated, Any, Literal, ParamSpec, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    InstanceOf,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import SettingError
from graphrec.graph import Graph
from graphrec.ingest.readers import Source, is_frame
from graphrec.models import Model
from graphrec.runtime.arguments import bind_call

PathLike = str | os.PathLike[str]
Sources = Source | Sequence[Source]
DataSource = Graph | Listening | Sources
ReadOptions = Mapping[str, Any] | None

P = ParamSpec("P")
T = TypeVar("T")


def _first_of(choices: Any) -> Any:
    """A pandas frame can be iterated over, so it must be tried as a frame before as a list."""
    return Annotated[choices, Field(union_mode="left_to_right")]


def _check_path(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike) or value == "" or "\0" in str(value):
        raise ValueError
    return value


_PATH: Any = Annotated[Any, AfterValidator(_check_path)]
_SOURCE: Any = Annotated[
    Any, AfterValidator(lambda value: value if is_frame(value) else _check_path(value))
]
_SOURCES: Any = _first_of(_SOURCE | Annotated[list[_SOURCE], Field(min_length=1)])
_MODEL: Any = str | Model | type[Model]
_READ_OPTIONS = ("user", "columns", "encoding", "date_order", "timezone", "user_case", "strict")
_DATA = "a path, a pandas or Polars frame, or a list of those"
_A_MODEL = "a spec such as 'item:q=2', or a subclass or instance of Model"

# Each argument's type, and how an error describes it. The functions check further ranges.
_EXPECTED: dict[str, tuple[Any, str]] = {
    "source": (_first_of(Graph | InstanceOf[Listening] | _SOURCES), f"a graph, {_DATA}"),
    "test": (_first_of(None | InstanceOf[Listening] | _SOURCES), _DATA),
    "predictions": (
        _first_of(None | _SOURCE | dict[str, _SOURCES] | list[_SOURCE]),
        f"{_DATA}, or a dict of them by name",
    ),
    "model": (_MODEL, _A_MODEL),
    "models": (_first_of(None | _MODEL | list[_MODEL]), f"{_A_MODEL}, or a list of those"),
    "cutoffs": (list[int], "a list of lengths such as [10, 100]"),
    "seed": (NonNegativeInt, "a whole number, 0 or more (--seed)"),
    "test_users": (PositiveInt | None, "a whole number, at least 1 (--test-users)"),
    "users": (Annotated[int, Field(ge=2)] | None, "a whole number, at least 2 (--users)"),
    "level": (Level | None, "artist or song"),
    "after": (str | datetime | None, "a date, or text such as '2024-06-30'"),
    "format": (Literal["csv", "parquet"], "csv or parquet"),
    "out": (_PATH, "the path of a folder"),
    "report": (_PATH | None, "the path of a file"),
    "read_options": (
        dict[Literal[_READ_OPTIONS], Any] | None,  # type: ignore[valid-type]
        f"a dict with any of the keys {', '.join(_READ_OPTIONS)}",
    ),
    **dict.fromkeys(("paper", "metric"), (str, "text")),
    **dict.fromkeys(("protocol", "emd", "scheduler"), (str | None, "text")),
    **dict.fromkeys(("beta", "discover"), (float, "a number")),
    **dict.fromkeys(
        ("fallback", "tune", "through_graph", "force", "store", "pool"), (bool, "True or False")
    ),
}


def check_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Make a wrong call raise `SettingError`, and turn NumPy values into lists and numbers."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        given = bind_call(function, args, kwargs)
        for name, value in given.arguments.items():
            try:
                given.arguments[name] = _make_adapter(name).validate_python(value)
            except ValidationError:
                shown = " ".join(reprlib.repr(value).split())
                raise SettingError(f"{name} must be {_EXPECTED[name][1]}; not {shown}.") from None
        return function(*given.args, **given.kwargs)

    return call


@cache
def _make_adapter(name: str) -> TypeAdapter:
    return TypeAdapter(_EXPECTED[name][0], config=ConfigDict(arbitrary_types_allowed=True))


def as_list(value: Any) -> list[Any]:
    """The items of a list or tuple; anything else as a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def make_unique(name: str, taken: Collection[str]) -> str:
    """The name, with a number after it if it is taken."""
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)
