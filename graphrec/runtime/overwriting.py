"""Writing a file without harm to what is there: only our own unedited output is replaced.

A table has no place for a checksum, so each file's is recorded apart from it. HTML and XML also
end in their own, which a copy takes along. A file with neither is judged by its form.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

from graphrec.errors import InputError
from graphrec.runtime.records import read_record, write_record

DRAFT_PREFIX = ".graphrec-"
_START_BYTES = 1 << 16


class Output(NamedTuple):
    """A kind of file that graphrec writes."""

    name: str  # as in "is no list that graphrec wrote"
    has_form: Callable[[Path], bool]
    private: bool = True  # only its owner may read it


def hash_file(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def read_start(path: Path) -> str:
    """The first lines of a file, by which to recognise it."""
    with path.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(_START_BYTES)


def check_target(path: Path, kind: Output, force: bool) -> None:
    """Raise `InputError` unless `path` is new, empty or an unedited output of this kind.

    With `force`, any ordinary file will do. Call it before long work, to refuse early.
    """
    with explain_write_errors(path):
        folder = path.resolve().parent
        if (path.exists() and not path.is_file()) or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"{path} cannot be written: name a file in a writable folder.")
        if path.exists() and path.stat().st_size and not (force or _is_unedited(path, kind)):
            raise InputError(
                f"{path} exists, and is no {kind.name} that graphrec wrote, or was edited since. "
                "Choose another name, or add --force to replace it."
            )


@contextmanager
def replace_file(path: Path, kind: Output, force: bool) -> Iterator[Path]:
    """Yield a draft's path, and move it to `path` on success. `check_target` guards both steps."""
    check_target(path, kind, force)
    target = path.resolve()
    with (
        explain_write_errors(path),
        tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target.parent) as folder,
    ):
        draft = Path(folder, path.name)
        draft.touch(mode=0o600 if kind.private else 0o666)
        yield draft
        if _is_markup(draft):
            with draft.open("a", encoding="ascii", newline="") as stream:
                stream.write(f"<!-- sha256 {hash_file(draft)} -->\n")
        checksum = hash_file(draft)
        check_target(path, kind, force)  # a file may have appeared meanwhile
        draft.replace(target)
        write_record(f"{kind.name} {target}", checksum)


def sync_path(path: Path) -> None:
    """Return once a file, or a folder's list of names, is on the disk."""
    is_folder = path.is_dir()
    with suppress(*[PermissionError] * is_folder):  # Windows cannot open a folder
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_unedited(path: Path, kind: Output) -> bool:
    if recorded := read_record(f"{kind.name} {path.resolve()}"):
        return recorded == hash_file(path)
    if not kind.has_form(path):
        return False
    if _is_markup(path) and (seal := re.search(rb"<!-- sha256 (\w+) -->\n", path.read_bytes())):
        content = seal.string[: seal.start()] + seal.string[seal.end() :]
        return seal[1].decode() == sha256(content).hexdigest()
    return True


def _is_markup(path: Path) -> bool:
    return read_start(path).startswith("<")


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None
