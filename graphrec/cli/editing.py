"""Commands that change the graph by hand."""

import sys
from dataclasses import astuple
from typing import Annotated, Literal

from typer import Argument, Option, confirm

import graphrec
from graphrec.cli import options
from graphrec.cli.options import User
from graphrec.cli.output import Format, say
from graphrec.errors import SettingError
from graphrec.results import LikelyMatch, MarkedItem

_ROWS_SHOWN = 50
Artist = Annotated[str, Argument(help="An artist's name or id.")]
Apply = Annotated[bool, Option("--apply", help="Merge the sure matches. This cannot be undone.")]
Item = Annotated[str | None, Argument(help="An artist or a song, by name or id. Omit it to list.")]
ItemLevel = Annotated[
    Literal["artist", "song"] | None,
    Option(
        help="Which of the two it is.", case_sensitive=False, show_default="artist, or else song"
    ),
]


def friend(user: User, other: User, db: options.Db = None) -> None:
    """Make two users friends."""
    with graphrec.open(db) as graph:
        changed = graph.friend(user, other)
    say(f"{user} and {other} are {'now' if changed else 'already'} friends.")


def unfriend(user: User, other: User, db: options.Db = None) -> None:
    """End a friendship."""
    with graphrec.open(db) as graph:
        changed = graph.unfriend(user, other)
    say(f"{user} and {other} {'are no longer' if changed else 'were not'} friends.")


def hide(
    user: User,
    item: Item = None,
    undo: Annotated[bool, Option("--undo", help="Allow it again.")] = False,
    level: ItemLevel = None,
    db: options.Db = None,
    *,
    output: Format,
) -> None:
    """Never suggest an artist or a song to a user, or list what is hidden."""
    with graphrec.open(db) as graph:
        if item is None:
            _list_marked(graph.hidden(user), f"Nothing is hidden from {user}.", undo, level, output)
        else:
            (graph.unhide if undo else graph.hide)(user, item, level=level)
            say(f"{item} is {'not ' * undo}hidden from {user}.")


def love(
    user: User,
    item: Item = None,
    undo: Annotated[bool, Option("--undo", help="Take the love back.")] = False,
    level: ItemLevel = None,
    db: options.Db = None,
    *,
    output: Format,
) -> None:
    """Count an artist or a song as a user's favourite, or list what they love."""
    with graphrec.open(db) as graph:
        if item is None:
            _list_marked(graph.loved(user), f"{user} loves nothing yet.", undo, level, output)
        else:
            (graph.unlove if undo else graph.love)(user, item, level=level)
            say(f"{item} is {'not ' * undo}loved by {user}.")


def _list_marked(
    found: list[MarkedItem], nothing: str, undo: bool, level: str | None, output: Format
) -> None:
    if undo:
        raise SettingError("--undo needs the name of an artist or a song.")
    found = [item for item in found if level in (None, item.kind)]
    if found or not output.is_table:
        output.show(found, ("kind", "id", "name", "artist"), map(astuple, found))
    else:
        say(nothing)


def merge_artists(keep: Artist, drop: Artist, db: options.Db = None) -> None:
    """Make two artists one, under the first's name, now and in later loads."""
    with graphrec.open(db) as graph:
        graph.merge_artists(keep, drop)
    say(f"{drop} is now part of {keep}.")


def matches(
    user: User,
    apply: Apply = False,
    db: options.Db = None,
    *,
    output: Format,
) -> None:
    """List a user's artists whom nobody else has heard, with likely matches."""
    with graphrec.open(db) as graph:
        report = graph.matches(user, apply=apply)
    for artist in report.merged:
        say(f"{artist.name} is now part of {artist.matches[0].name}.")
    rows = [
        (artist.name, artist.plays, "; ".join(map(describe_match, artist.matches)))
        for artist in report.unmatched
    ]
    hidden = max(len(rows) - _ROWS_SHOWN, 0) * output.is_table
    output.show(report, ("artist", "plays", "likely matches"), rows[: len(rows) - hidden])
    if hidden:
        say(f"{hidden:,} more are left out. --csv and --json give all.")
    say(describe_share(user, report.known_plays, report.plays))
    if sure := sum(match.sure for artist in report.unmatched for match in artist.matches):
        say(f"Sure matches: {sure:,}. --apply merges them; merge-artists merges any other pair.")
    elif apply and not report.merged:
        say("No match is sure, so nothing was merged.")


def describe_share(user: str, known: float, plays: float) -> str:
    """How many of a user's plays are on artists that others have heard, as a sentence."""
    share = f" ({100 * known // plays:.0f}%)" if plays else ""
    return f"Plays of {user} on artists that others have heard: {known:,} of {plays:,}{share}."


def describe_match(match: LikelyMatch) -> str:
    """A likely match, for a cell of a table."""
    songs = f", shared songs: {match.shared_songs}" * bool(match.shared_songs)
    return f"{match.name} ({'sure, ' * match.sure}id:{match.id}{songs})"


def forget(
    user: User,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    db: options.Db = None,
) -> None:
    """Remove a user, their listens and places, and all that was derived from them."""
    if not yes:
        if not sys.stdin.isatty():
            raise SettingError("This cannot be undone. Add --yes to go ahead.")
        confirm(f"Forget {user} for good?", abort=True, err=True)
    with graphrec.open(db) as graph:
        graph.forget(user)
    say(f"Forgot {user}.")


def unforget(user: User, db: options.Db = None) -> None:
    """Let loads and pulls bring a forgotten user back. It restores nothing by itself."""
    with graphrec.open(db) as graph:
        changed = graph.unforget(user)
    say(f"{user} can be loaded again." if changed else f"{user} was not forgotten.")
