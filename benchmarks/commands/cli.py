"""Each command as a whole process, one after another on the same graph."""

import shlex
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from typer.main import get_command

from benchmarks.harness import GRAPHREC, run_child
from benchmarks.serving import client, served
from graphrec.cli import app
from graphrec.store.saved import saved_queries

MAKING = ["load graph", "library scan music", "build --level artist", "build --level song"]
CONNECTING = ["library subsonic {server}", "stats"]  # the server has a new port in each run
CASES = [
    "recommend user-0",
    "recommend user-24",
    "recommend user-1 user-2 user-3 user-4",
    "recommend --like 'Artist 000001' --country DE",
    "similar artist 'Artist 000001'",
    "similar song 'Title 000000001'",
    "similar user user-0",
    "people user-0",
    "communities",
    "cypher 'MATCH (u:User) RETURN count(u)'",
    "playlist user-0",
    "playlist user-1 --push",
    "matches user-0",
    "library list",
    "library matches",
    "check",
    "export run/backup",
    "export run/graph.graphml",
    "split --out run/folds",
    "evaluate -m popular",
    "tune -m trending --dry-run",
    "reproduce schedl tweets.csv --users 30",
    "demo",
    "serve",
    "friend user-0 user-24",
    "unfriend user-0 user-24",
    "love user-0 'Artist 000001'",
    "love user-0",
    "hide user-0 'Artist 000002'",
    "hide user-0 'Artist 000002' --undo",
    "invite ann",
    "members",
    "pull lastfm short",
    "pull listenbrainz long",
    "pull listenbrainz long --user long",
    "load more.csv",
    "library remove music",
    "merge-artists 'Artist 000001' 'Artist 000002'",
    "forget user-3 --yes",
    "unforget user-3",
    "build -m user -m item",  # for the saved queries
    *(f"cypher --saved {name}" for name, query in saved_queries().items() if not query.neo4j_only),
]


def list_missing() -> list[str]:
    """The app's commands that have no case."""
    names = [
        f"{name} {part}".strip()
        for name, command in get_command(app).commands.items()
        for part in getattr(command, "commands", [""])
    ]
    cases = [f"{case} " for case in MAKING + CONNECTING + CASES]
    return [name for name in names if not any(case.startswith(f"{name} ") for case in cases)]


def time_commands(
    cases: list[str], folder: Path, db: Path, server: str
) -> Iterator[tuple[str, float]]:
    """Each case with its CPU seconds. For `serve`, those until its first answer."""
    for case in cases:
        if case == "serve":
            with served(db) as (port, process), client(port) as connection:
                connection.request("GET", "/")
                connection.getresponse().read()
                yield case, sum(process.cpu_times()[:2])
        else:
            with chdir(folder):
                words = shlex.split(case.format(server=server))
                yield case, run_child([*GRAPHREC, *words], {"GRAPHREC_DB": str(db)}).cpu_seconds
