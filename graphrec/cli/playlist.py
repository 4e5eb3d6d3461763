"""The command that makes playlists."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphrec
from graphrec import saving
from graphrec.cli import options
from graphrec.cli.lists import print_list
from graphrec.cli.output import Format, say
from graphrec.errors import DataError

_TRACK_COLUMNS = ("album", "seconds", "mbid", "location")


def playlist(
    users: Annotated[
        list[str] | None, Argument(metavar="[USER]...", help="A user's id, or several for a blend.")
    ] = None,
    n: options.Length = 30,
    date: Annotated[
        str | None, Option(metavar="DAY", help="Any day of the week.", show_default="today")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save as .m3u8 or .jspf. With --all, a folder.")
    ] = None,
    push: Annotated[
        bool, Option("--push", help="Put it on the library's Subsonic server.")
    ] = False,
    everyone: Annotated[
        bool, Option("--all", help="One for each user. Without --out, they go to the server.")
    ] = False,
    server: Annotated[
        str | None, Option(metavar="URL", help="Which server, if the library has several.")
    ] = None,
    public: Annotated[
        bool, Option("--public", help="Let all of the server's accounts see it.")
    ] = False,
    model: options.Model = "auto",
    beta: options.Beta = 0.0,
    discover: options.Discover = 0.0,
    force: options.Force = False,
    db: options.Db = None,
    *,
    steer: options.Steer,
    output: Format,
) -> None:
    """Make the week's playlist, as a file or on a Subsonic server."""
    asked: dict[str, Any] = {"n": n, "date": date, "model": model, "beta": beta}
    asked |= {"discover": discover, **vars(steer)}
    asked |= {"out": out, "force": force, "server": server, "public": public}
    if everyone:
        with graphrec.open(db) as graph:
            reports = graph.playlist_all(users or (), push=push or None, **asked)
        rows = [(each.user, len(each.tracks), each.error) for each in reports]
        output.show(reports, ("user", "songs", "error"), rows)
        if failed := sum(each.error is not None for each in reports):
            raise DataError(f"{failed:,} of {len(reports):,} playlists failed.")
        return
    with graphrec.open(db) as graph:
        tracks = graph.playlist(users or (), push=push, **asked)
    if out:
        say(f"Wrote {out}.")
    if not output.is_table:
        cells = ((*saving.list_row(t), *(getattr(t, c) for c in _TRACK_COLUMNS)) for t in tracks)
        output.show(tracks, (*saving.LIST_COLUMNS, *_TRACK_COLUMNS), cells)
    elif not (out or push):
        print_list(tracks)
