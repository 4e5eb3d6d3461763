"""The `graphrec` command. Commands import what they need when they run, so help is quick."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

import graphrec
from graphrec.cli import (
    cypher,
    data,
    demo,
    editing,
    library,
    lists,
    members,
    options,
    output,
    playlist,
    research,
    serve,
    startup,
)

app = typer.Typer(
    help="Explainable music recommendations from a graph of listeners, friends and places.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Recommend": (
        demo.demo,
        lists.recommend,
        playlist.playlist,
        lists.similar,
        lists.people,
        lists.communities,
    ),
    "Serve": (serve.serve, members.invite, members.members),
    "Data": (data.load, data.pull, data.stats, data.build, cypher.cypher, data.export, data.check),
    "Edit": (
        editing.friend,
        editing.unfriend,
        editing.hide,
        editing.love,
        editing.matches,
        editing.merge_artists,
        editing.forget,
        editing.unforget,
    ),
    "Research": (research.evaluate, research.tune, research.split, research.reproduce),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(options.expand_groups(_command))

_library = typer.Typer(help="Tell graphrec which music can be played.", no_args_is_help=True)
for _command in (
    library.scan,
    library.subsonic,
    library.list_sources,
    library.matches,
    library.remove,
):
    _library.command(_command.__name__.removesuffix("_sources"))(options.expand_groups(_command))
app.add_typer(_library, name="library", rich_help_panel="Data")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphrec {graphrec.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. Whatever the machine does to it ends in one line, and no traceback."""
    output.prepare_streams()
    startup.prepare_process()
    try:
        try:
            with _stop_on_signals(), output.reporting():
                startup.narrow_app(app, sys.argv[1:])(prog_name="graphrec")
        finally:
            sys.stdout.flush()  # at exit, a failure could no longer be reported
    except SystemExit as stopped:
        sys.exit(stopped.code or int(output.notices_were_lost()))
    except graphrec.GraphrecError as error:
        _fail(str(error))
    except MemoryError:
        _fail("the machine ran out of memory.")
    except BrokenPipeError:
        _fail(None)  # the reader has seen enough
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{str(error.strerror or error).rstrip('.')}.")
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def _stop_on_signals() -> Iterator[None]:
    """Ctrl-C, `kill` and closing the terminal all clear up, and end in `KeyboardInterrupt`."""
    hangup = [] if sys.platform == "win32" else [signal.SIGHUP]
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        # Both the terminal and the shell send SIGHUP. The second must not cut the clearing short.
        for number in hangup:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, stop)
    for number in (signal.SIGINT, *hangup):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        yield
    except Exception:
        if stopping:  # compiled libraries turn the interrupt into an error of their own
            raise KeyboardInterrupt from None
        raise


def _fail(message: str | None) -> NoReturn:
    if message:
        output.say(f"Error: {message}")
    output.discard(sys.stdout)
    sys.exit(1)
