"""Writing a file without harm to what is there: only our own earlier output is replaced."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from graphrec.errors import InputError

_START_BYTES = 1 << 16


class Output(NamedTuple):
    """A kind of file that graphrec writes."""

    name: str  # as in "is no list that graphrec wrote"
    recognise: Callable[[Path], bool]
    private: bool = True  # only its owner may read it


def read_start(path: Path) -> str:
    """The first lines of a file, by which to recognise it."""
    with path.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(_START_BYTES)


def check_target(path: Path, kind: Output, force: bool) -> None:
    """Raise `InputError` unless `path` is new, empty or an earlier output of this kind.

    With `force`, any ordinary file will do. Call it before long work, to refuse early.
    """
    with _explain_os_errors(path):
        folder = path.resolve().parent
        if (path.exists() and not path.is_file()) or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"{path} cannot be written: name a file in a writable folder.")
        if path.exists() and path.stat().st_size and not (force or kind.recognise(path)):
            raise InputError(
                f"{path} exists, and is no {kind.name} that graphrec wrote. "
                "Choose another name, or add --force to replace it."
            )


@contextmanager
def replace_file(path: Path, kind: Output, force: bool) -> Iterator[Path]:
    """Yield a draft's path, and move it to `path` on success. `check_target` guards both steps."""
    check_target(path, kind, force)
    target = path.resolve()
    with (
        _explain_os_errors(path),
        tempfile.TemporaryDirectory(prefix=".graphrec-", dir=target.parent) as folder,
    ):
        draft = Path(folder, path.name)
        draft.touch(mode=0o600 if kind.private else 0o666)
        yield draft
        check_target(path, kind, force)  # a file may have appeared meanwhile
        draft.replace(target)


@contextmanager
def _explain_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None
