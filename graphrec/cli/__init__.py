"""The `graphrec` command. Commands import what they need when they run, so help is quick."""

import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import graphrec
from graphrec.cli import cypher, data, demo, editing, lists, output, research, serve

app = typer.Typer(
    help="Explainable music recommendations from a graph of listeners, friends and places.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Recommend": (demo.demo, lists.recommend, lists.similar, lists.people, lists.communities),
    "Serve": (serve.serve,),
    "Data": (data.load, data.stats, data.build, cypher.cypher, data.export),
    "Edit": (editing.friend, editing.unfriend, editing.hide, editing.merge_artists, editing.forget),
    "Research": (research.evaluate, research.tune, research.reproduce),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)


def _version(asked: bool) -> None:
    if asked:
        print(f"graphrec {graphrec.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    # `kill` then clears up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A pipe's own encoding may lack the letters of a name.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        with output.reporting():
            app(prog_name="graphrec")
    except graphrec.GraphrecError as error:
        output.say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        output.say("Error: the machine ran out of memory.")
        sys.exit(1)
