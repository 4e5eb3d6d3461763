"""Bring the rows of one folder up to date, reading only the files that changed."""

import os
from collections import defaultdict
from typing import NamedTuple

import polars as pl

from graphrec.data.tables import Bytes, Flag, table
from graphrec.errors import InputError
from graphrec.ingest.library import tags
from graphrec.ingest.library.walking import Folder, Walk, list_parents, walk
from graphrec.ingest.merging.frames import anti_join, semi_join, stack
from graphrec.runtime.arguments import show_path
from graphrec.runtime.progress import notice, task

_FILE = ["location", "stamp"]
_NAMED = 5  # places in a notice


class Scan(NamedTuple):
    """What a folder or a server holds now, as rows of `tracks` and `folders` with no `source`."""

    same: pl.DataFrame  # stored rows
    read: pl.DataFrame  # rows that are new, or differ from the stored ones
    kept: pl.DataFrame  # stored rows whose files are out of reach
    folders: pl.DataFrame
    failures: dict[bytes, str]  # the files and folders that could not be opened, and why


def scan_folder(root: bytes, tracks: pl.DataFrame, folders: pl.DataFrame, prune: bool) -> Scan:
    """Compare a folder with its stored rows. With `prune`, files out of reach count as removed."""
    with task("Looking for audio files"):
        found = walk(root)
    if root in found.failures or not found.stamps:
        fault = found.failures[root].strerror if root in found.failures else "It has no audio files"
        advice = " Its tracks stay in the library." if tracks.height else ""
        if root in set(tracks["source"]):
            advice += " If they are gone for good, run `graphrec library remove` on it."
        raise InputError(f"Cannot scan {show_path(root)}. {fault}.{advice}")
    files = found.files()
    same = semi_join(tracks, files, _FILE)
    read = _read_files(anti_join(files, same, _FILE), found)
    gone = anti_join(anti_join(tracks, same, ["location"]), read, ["location"])
    kept = gone.clear() if prune else _select_out_of_reach(gone, folders, found)

    walked = [(path, *folder) for path, folder in found.folders.items()]
    seen = pl.DataFrame(walked, folders.drop("source").schema, orient="row")
    # The folders of kept tracks keep their old rows, so the next scan also sees the disk is away.
    holders = {folder for path in kept["location"] for folder in list_parents(path)}
    stay = folders.filter(pl.col("location").is_in(pl.Series(list(holders), dtype=Bytes).implode()))
    folders = stack([stay, table("folders", anti_join(seen, stay, ["location"]))])
    failures = {path: str(error.strerror) for path, error in found.failures.items()}
    return Scan(same, read, kept, folders, failures)


def _read_files(files: pl.DataFrame, found: Walk) -> pl.DataFrame:
    """The files' rows. One that cannot be opened gets none, so the next scan tries it again."""
    rows, is_read = [], []
    with task("Reading tags", files.height) as advance:
        for path in files["location"]:
            try:
                rows.append(tags.read_tags(path))
            except OSError as error:
                found.failures[path] = error
            is_read.append(path not in found.failures)
            advance(1)
    return table("tracks", files.filter(pl.Series(is_read, dtype=Flag)).hstack(tags.to_frame(rows)))


def _select_out_of_reach(gone: pl.DataFrame, folders: pl.DataFrame, found: Walk) -> pl.DataFrame:
    """Those of the tracks not found whose file, folder or disk may come back."""
    gone = gone.filter(pl.col("fault").is_null())
    if gone.is_empty():
        return gone
    before = {path: Folder(*rest) for _, path, *rest in folders.iter_rows()}
    with_audio = {*map(os.path.dirname, found.stamps)}
    with_audio.update(*map(list_parents, list(with_audio)))

    def is_replaced(place: bytes) -> bool:
        old, new = before.get(place), found.folders.get(place)
        return bool(old and new and old.inode != new.inode)

    def is_out_of_reach(place: bytes) -> bool:
        if place in found.failures:
            return True
        old, new = before.get(place), found.folders.get(place)
        if old and old.is_mount and not (new and new.is_mount):
            return True
        if not new or place in with_audio:
            return False
        # Deleting files leaves the same directory, while a bind mount leaves another behind.
        # FAT and some shares number all their folders anew at each mount.
        was_bound = is_replaced(place) and not is_replaced(os.path.dirname(place))
        return was_bound or new.is_mount or os.path.islink(place)

    inside = defaultdict(list)
    for number, path in enumerate(gone["location"]):
        for place in (path, *list_parents(path)):
            inside[place].append(number)
    if not (places := sorted(filter(is_out_of_reach, inside))):
        return gone.clear()
    kept = gone[sorted({number for place in places for number in inside[place]})]
    names = ", ".join(map(show_path, places[:_NAMED])) + ", …" * (len(places) > _NAMED)
    notice(
        f"Unreadable or not mounted: {names}. Tracks kept: {kept.height:,}. "
        "If they are gone for good, scan again with --prune."
    )
    return kept
