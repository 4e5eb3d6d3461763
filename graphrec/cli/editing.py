"""Commands that change the graph by hand."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

import graphrec
from graphrec.cli import options
from graphrec.cli.options import User
from graphrec.cli.output import say
from graphrec.errors import SettingError

Artist = Annotated[str, Argument(help="An artist's name or id.")]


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
