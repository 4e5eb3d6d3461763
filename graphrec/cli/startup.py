"""What makes one command start sooner. A library could do none of this to its host's process."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from copy import copy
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


def narrow_app(app: typer.Typer, arguments: Sequence[str]) -> typer.Typer:
    """The app with only the command that the arguments run, since each takes time to set up."""
    for command in app.registered_commands:
        if command.callback and list(arguments[:1]) == [command.callback.__name__]:
            if {"-h", "--help"}.isdisjoint(arguments):
                _defer_numpy_tools()
            narrowed = copy(app)
            narrowed.registered_commands = [command]
            return narrowed
    return app


def _defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy, which would load its Fortran and test tools."""
    numpy = import_module("numpy")
    for name in ("f2py", "testing"):
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
