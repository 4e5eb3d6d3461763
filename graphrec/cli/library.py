"""Commands for the music that can be played."""

from dataclasses import astuple
from typing import Annotated

from typer import Argument, Option

import graphrec
from graphrec.cli import options
from graphrec.cli.editing import Apply, describe_match
from graphrec.cli.output import Format, print_json, say
from graphrec.results import ScanReport


def scan(
    folder: Annotated[str, Argument(help="A folder of audio files.")],
    prune: Annotated[
        bool, Option("--prune", help="Also remove the tracks of folders that are out of reach.")
    ] = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Add a folder's audio files, or bring them up to date."""
    with graphrec.open(db) as graph:
        _show(graph.library_scan(folder, prune=prune), as_json)


def subsonic(
    url: Annotated[str, Argument(help="The server's address, such as http://localhost:4533.")],
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Add a Subsonic server's songs, or bring them up to date.

    The login comes from SUBSONIC_USERNAME and SUBSONIC_PASSWORD.
    """
    with graphrec.open(db) as graph:
        _show(graph.library_subsonic(url), as_json)


def list_sources(db: options.Db = None, *, output: Format) -> None:
    """Show the library's folders and servers."""
    with graphrec.open(db) as graph:
        sources = graph.library_list()
    columns = "source", "kind", "tracks", "artists", "known", "by_known_artists"
    output.show(sources, columns, map(astuple, sources))


def matches(apply: Apply = False, db: options.Db = None, *, output: Format) -> None:
    """List the library's artists whom the graph may know by another name."""
    with graphrec.open(db) as graph:
        found = graph.library_matches(apply=apply)
    rows = [
        (artist.name, "; ".join(map(describe_match, artist.matches[: 1 if apply else None])))
        for artist in found
    ]
    output.show(found, ("artist", "merged into" if apply else "likely matches"), rows)
    if found and not apply:
        say("--apply merges the sure matches; merge-artists merges any other pair.")


def remove(
    source: Annotated[str, Argument(help="A folder, or a server's address.")],
    db: options.Db = None,
) -> None:
    """Take a folder or a server out of the library. No file is touched."""
    with graphrec.open(db) as graph:
        removed = graph.library_remove(source)
    say(f"Tracks removed from the library: {removed:,}.")


def _show(report: ScanReport, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    say(
        f"Tracks in {report.source}: {report.tracks:,} ({report.added:,} added, "
        f"{report.changed:,} changed, {report.removed:,} removed)."
    )
    say(
        f"The graph knows the artists of {report.by_known_artists:,}, "
        f"and the songs of {report.known:,}."
    )
    for reason, count in report.skipped.items():
        say(f"Skipped {count:,}: {reason}")
        for bad in report.bad_files:
            if bad["reason"] == reason:
                say(f"  {bad['file']}")
