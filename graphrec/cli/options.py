"""Options that several commands share."""

from typing import Annotated, Literal

from typer import Option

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
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Level = Annotated[
    Literal["artist", "song"] | None,
    Option(
        help="What is recommended.",
        case_sensitive=False,
        show_default="artist, or song where the data has no artists",
    ),
]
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
    bool, Option("--force", help="Replace what is there, even if it is not our earlier output.")
]

Owner = Annotated[
    str | None, Option("--user", metavar="NAME", help="Whose listens a personal export holds.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="Map a table's column, as in artist=Band."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="That of tables that are not Unicode, such as cp1252.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, Option(help="How to read a date such as 01/02/2024.")
]
Prefix = Annotated[
    str | None, Option(help="Put this before the files' ids, to keep two data sets apart.")
]


def column_map(pairs: list[str] | None) -> dict[str, str]:
    """The pairs of `--column` as a map from our column names to the file's."""
    columns = {}
    for pair in pairs or ():
        ours, equals, theirs = pair.partition("=")
        if not equals:
            raise SettingError(f"--column takes a pair such as artist=Band, not {pair!r}.")
        columns[ours.strip()] = theirs.strip()
    return columns
