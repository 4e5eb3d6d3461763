"""Commands that change the graph by hand."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

import graphrec
from graphrec.cli import options
from graphrec.cli.options import User
from graphrec.cli.output import Format, say
from graphrec.errors import SettingError
from graphrec.results import LikelyMatch

_ROWS_SHOWN = 50
Artist = Annotated[str, Argument(help="An artist's name or id.")]
Apply = Annotated[bool, Option("--apply", help="Merge the sure matches. This cannot be undone.")]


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
    artist: Artist,
    undo: Annotated[bool, Option("--undo", help="Allow the artist again.")] = False,
    db: options.Db = None,
) -> None:
    """Never suggest an artist, or their songs, to a user."""
    with graphrec.open(db) as graph:
        (graph.unhide if undo else graph.hide)(user, artist)
    say(f"{artist} is {'not ' * undo}hidden from {user}.")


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
