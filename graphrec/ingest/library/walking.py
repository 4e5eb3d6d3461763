"""List the audio files under a folder, and the places that could not be looked into."""

import os
from collections import deque
from dataclasses import dataclass, field
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

import polars as pl

from graphrec.data.tables import Bytes, Count

SEPARATOR = os.fsencode(os.sep)
_SUFFIXES = frozenset(
    b"mp3 mp2 flac ogg oga opus spx m4a mp4 wav wma aiff aifc aif".split()
    + b"aac ape wv mpc dsf dff tta mka".split()  # not read, but reported
)
# Where systems keep deleted files, old versions and thumbnails. Albums may start with a dot.
_PASSED_OVER = (
    *(b"._", b".Trash", b".AppleDouble", b".stversions", b".snapshot", b".git", b".zfs"),
    *(b"@eaDir", b"@Recycle", b"#recycle", b"#snapshot", b"$RECYCLE.BIN", b"lost+found"),
    b"System Volume Information",
)


class Folder(NamedTuple):
    """What tells a folder from another that later has its path."""

    inode: int
    is_mount: bool  # on another device than its parent. Device numbers change between boots.


@dataclass
class Walk:
    """What lies under a folder. Paths are absolute, and as the system has them."""

    stamps: dict[bytes, int] = field(default_factory=dict)  # of the audio files
    folders: dict[bytes, Folder] = field(default_factory=dict)
    failures: dict[bytes, OSError] = field(default_factory=dict)

    def files(self) -> pl.DataFrame:
        """Columns `location` and `stamp`."""
        columns = {"location": list(self.stamps), "stamp": list(self.stamps.values())}
        return pl.DataFrame(columns, {"location": Bytes, "stamp": Count})

    def add_file(self, path: bytes, status: os.stat_result) -> None:
        """The stamp includes the ctime, since a tagger may keep a file's size and mtime."""
        if S_ISREG(status.st_mode):  # reading a pipe would never end
            self.stamps[path] = hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def walk(root: bytes) -> Walk:
    """Go through each folder once. Links come last, so a file goes by its own path if it can."""
    found, above = Walk(), [os.stat(path) for path in list_parents(root) if os.path.exists(path)]
    seen = {(status.st_dev, status.st_ino) for status in above}  # a link to one of them is a loop
    waiting = deque([(root, above[0].st_dev if above else 0)])
    while waiting:
        path, outer_device = waiting.popleft()
        try:
            status = os.stat(path)
            if not S_ISDIR(status.st_mode):
                if _is_audio(path) and os.path.realpath(path) not in found.stamps:
                    found.add_file(path, status)
            elif not status.st_ino or (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                found.folders[path] = Folder(status.st_ino % 2**64, status.st_dev != outer_device)
                folders, links = _list_folder(path, found)
                waiting.extendleft((inner, status.st_dev) for inner in folders)
                waiting.extend((link, status.st_dev) for link in sorted(links))
        except OSError as error:
            found.failures[path] = error
    return found


def resolve_path(folder: str | os.PathLike[str]) -> bytes:
    """The one path by which a folder is stored, however it was typed."""
    return os.path.realpath(os.path.expanduser(os.fsencode(folder)))


def as_prefix(folder: bytes) -> bytes:
    """How the paths inside a folder start."""
    return folder.removesuffix(SEPARATOR) + SEPARATOR


def list_parents(path: bytes) -> list[bytes]:
    """The folders above a path, the nearest first."""
    parents = []
    while path != (path := os.path.dirname(path)):
        parents.append(path)
    return parents


def _is_audio(name: bytes) -> bool:
    return name.rpartition(b".")[2].lower() in _SUFFIXES


def _list_folder(path: bytes, found: Walk) -> tuple[list[bytes], list[bytes]]:
    """Add a folder's audio files to `found`, and return its folders and its links."""
    folders, links = [], []
    with os.scandir(path) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(_PASSED_OVER)]
    for entry in entries:
        try:
            if entry.is_symlink():
                links.append(entry.path)
            elif entry.is_dir():
                folders.append(entry.path)
            elif _is_audio(entry.name):
                found.add_file(entry.path, entry.stat())
        except OSError as error:
            found.failures[entry.path] = error
    return sorted(folders), links
