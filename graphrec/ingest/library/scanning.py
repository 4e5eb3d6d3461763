"""Bring the rows of one folder up to date, reading only the files that changed."""

import os
from collections import defaultdict
from typing import NamedTuple

import polars as pl

from graphrec.data.tables import Bytes, Flag, table
from graphrec.errors import InputError
from graphrec.ingest.library import tags
from graphrec.ingest.library.walking import Walk, list_parents, walk
from graphrec.ingest.merging.frames import anti_join, semi_join, stack
from graphrec.runtime.arguments import show_path
from graphrec.runtime.progress import notice, task

_FILE = ["location", "stamp"]
_NAMED = 5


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

    walked = [(path, *identity) for path, identity in found.folders.items()]
    seen = pl.DataFrame(walked, folders.drop("source").schema, orient="row")
    # What tells that a disk is missing must outlast the scans made without it.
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
    before = {path: (inode, is_mount) for _, path, inode, is_mount in folders.iter_rows()}
    inside = defaultdict(list)
    for number, path in enumerate(gone["location"]):
        for place in (path, *list_parents(path)):
            inside[place].append(number)

    def is_out_of_reach(place: bytes) -> bool:
        inode, was_mount = before.get(place, (None, False))
        if place in found.failures or place not in found.folders:
            return place in found.failures or was_mount
        if was_mount and not found.folders[place][1]:
            return True
        if place not in found.empty:
            return False
        # A folder whose files were deleted is still the same one, and seldom held many artists.
        held = gone[inside[place]]
        is_tree = any(os.path.dirname(path) != place for path in held["location"])
        return inode != found.folders[place][0] or (is_tree and held["lead"].n_unique() > 1)

    places = sorted(filter(is_out_of_reach, inside))
    if not places:
        return gone.clear()
    kept = gone[sorted({number for place in places for number in inside[place]})]
    names = ", ".join(map(show_path, places[:_NAMED])) + ", …" * (len(places) > _NAMED)
    notice(
        f"Unreadable or not mounted: {names}. Tracks kept: {kept.height:,}. "
        "If they are gone for good, scan again with --prune."
    )
    return kept
