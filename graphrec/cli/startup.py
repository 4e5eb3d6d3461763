"""What makes one command start sooner. A library could do none of this to its host's process."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec

import typer


def prepare_process() -> None:
    """Tune the garbage collector, the allocator and Pydantic."""
    # Looking for garbage among the modules, as they load and at exit, is a fifth of a list's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Once glibc has freed a block this large, it reuses smaller ones in place of mapping each anew.
    bytes(30 << 20)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # it would search every package


def prepare_command(app: typer.Typer, arguments: Sequence[str]) -> None:
    """If the arguments run a command, spare it what only others need."""
    for command in app.registered_commands:
        if command.callback and list(arguments[:1]) == [command.callback.__name__]:
            app.registered_commands = [command]  # Typer takes a millisecond to set each one up
            if {"-h", "--help"}.isdisjoint(arguments):
                _defer_numpy_tools()


def _defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy, which would load its Fortran and test tools."""
    numpy = import_module("numpy")
    for name in ("f2py", "testing"):
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
