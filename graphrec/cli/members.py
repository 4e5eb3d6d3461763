"""Commands for the people who sign in to a server."""

from typing import Annotated

from typer import Argument, Option

import graphrec
from graphrec.cli import options
from graphrec.cli.output import Format, say


def invite(
    name: Annotated[
        str, Argument(help="A new name, a stored user, or a member who is locked out.")
    ],
    url: Annotated[
        str | None, Option(help="The server's address.", show_default="that of the last serve")
    ] = None,
    db: options.Db = None,
    *,
    output: Format,
) -> None:
    """Print a link that makes somebody a member and signs them in."""
    with graphrec.open(db) as graph:
        invitation = graph.invite(name, url=url)
    if output.is_table:
        print(invitation.url)
    else:
        output.show(invitation, ("url", "code"), [(invitation.url, invitation.code)])
    say("The link works once, within 7 days, and ends any earlier one of theirs.")


def members(db: options.Db = None, *, output: Format) -> None:
    """List the members."""
    with graphrec.open(db) as graph:
        found = graph.members()
    if found or not output.is_table:
        rows = (
            (one.user, one.joined or "", _yes(one.invited), _yes(one.has_token), one.sharing)
            for one in found
        )
        output.show(found, ("user", "joined", "open invitation", "token", "shares with"), rows)
    else:
        say("There are no members yet. Start with `graphrec invite NAME`.")


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"
