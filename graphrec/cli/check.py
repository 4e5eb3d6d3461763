"""The `check` command."""

import typer

import graphrec
from graphrec.cli import options
from graphrec.cli.output import print_json, say


def check(db: options.Db = None, as_json: options.Json = False) -> None:
    """Read the whole graph, and tell whether it is as it was written."""
    with graphrec.open(db) as graph:
        report = graph.check()
    if as_json:
        print_json(report)
    else:
        print("The graph is whole." if report.whole else "The graph is not whole.")
        for problem in report.problems:
            say(problem)
    raise typer.Exit(0 if report.whole else 1)
