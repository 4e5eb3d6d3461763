"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Argument, Option

from graphrec.errors import SettingError

Db = Annotated[
    str | None,
    Option(
        envvar="GRAPHREC_DB",
        metavar="PATH|URI",
        help="The embedded store's file, or a bolt:// or neo4j:// URI.",
        show_default="your data directory",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
User = Annotated[str, Argument(help="A user's id.")]
Level = Annotated[
    Literal["artist", "song"] | None,
    Option(
        help="What is recommended.",
        case_sensitive=False,
        show_default="artist, or song where the data has no artists",
    ),
]
Model = Annotated[str, Option("--model", "-m", metavar="SPEC", help="The model, such as user:q=2.")]
Models = Annotated[
    list[str] | None,
    Option("--model", "-m", metavar="SPEC", help="A model, such as user:q=2. Repeat for more."),
]
Length = Annotated[int, Option("-n", help="How many.")]
Beta = Annotated[float, Option(help="How much friends count, from 0 to below 1.")]
Discover = Annotated[float, Option(help="How far to lean toward the long tail, from 0 to 1.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
Force = Annotated[
    bool, Option("--force", help="Replace what is there, even if it is not our unedited output.")
]


@dataclass(frozen=True)
class Reading:
    """How to read files of listens."""

    user: Annotated[
        str | None, Option(metavar="NAME", help="Whose listens a personal export holds.")
    ] = None
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=THEIRS", help="Map a table's column, as in artist=Band."),
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="That of tables that are not Unicode, such as cp1252."),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="How to read a date such as 01/02/2024.")
    ] = None
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="That of times that state none, such as Europe/Helsinki."),
    ] = None
    user_case: Annotated[
        Literal["merge", "keep"] | None,
        Option(help="Whether users such as ann and Ann are one person, or stay two."),
    ] = None

    def to_keywords(self) -> dict[str, Any]:
        """These options as the library takes them."""
        keywords = vars(self).copy()
        pairs = parse_pairs(keywords.pop("column"), "--column", "artist=Band")
        return keywords | {"columns": {ours: theirs.strip() for ours, theirs in pairs.items()}}


@dataclass(frozen=True)
class Steer:
    """What steers a list. The fields are the library's keywords."""

    like: Annotated[
        list[str] | None,
        Option(metavar="ARTIST", help="More like this: as much as all of a history. Repeatable."),
    ] = None
    unlike: Annotated[
        list[str] | None, Option(metavar="ARTIST", help="Not this, and less like it. Repeatable.")
    ] = None
    tag: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="Only this tag. Repeat for any of several."),
    ] = None
    not_tag: Annotated[
        list[str] | None, Option(metavar="TAG", help="Nothing with this tag. Repeatable.")
    ] = None
    since: Annotated[
        str | None,
        Option(metavar="DATE|30d", help="Take taste from the listens since then."),
    ] = None
    in_library: Annotated[bool, Option("--in-library", help="Only what can be played.")] = False


def parse_pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str]:
    """The values of a repeated `NAME=VALUE` option, by name."""
    pairs = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise SettingError(f"{option} takes a pair such as {example}, not {text!r}.")
        pairs[name.strip()] = value
    return pairs


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: a parameter that is a dataclass becomes an option a field."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(group := parameter.annotation) and isinstance(group, type):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*map(values.pop, inspect.signature(group).parameters))
        command(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    call.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
