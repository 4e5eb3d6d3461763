"""Changing the library: scanning a folder, listing a server, and removing either."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from graphrec.data.tables import Bytes, Listening, table
from graphrec.errors import NoGraphError, NotFoundError, ServiceError
from graphrec.ingest.library import tags
from graphrec.ingest.library.scanning import Scan, scan_folder
from graphrec.ingest.library.walking import as_prefix, resolve_path
from graphrec.ingest.merging.edits import replace_library
from graphrec.ingest.merging.frames import anti_join, semi_join, stack
from graphrec.ingest.merging.reach import list_dropped
from graphrec.playlists.subsonic import RemoteSong, Subsonic, normalise_url
from graphrec.results import ScanReport
from graphrec.runtime.arguments import show_path
from graphrec.runtime.progress import task
from graphrec.store.base import Session, Store
from graphrec.store.difference import compute_change
from graphrec.store.ledger import Ledger
from graphrec.store.library import SCHEMES, is_server
from graphrec.writes.building import commit_with_models, require_graph
from graphrec.writes.narrowing import apply_narrowly, read_everyone

_IS_USABLE = pl.col("fault").is_null()
_NAMED_FILES = 5  # for each reason


@dataclass(frozen=True)
class Librarian:
    """Makes one change at a time to the library of `store`."""

    store: Store

    def scan(self, folder: Path, prune: bool) -> ScanReport:
        """Make the library hold what is in a folder. A known folder's subfolder stays its part."""
        root = resolve_path(folder)
        tracks, folders = _read_library(self.store)
        outer = (known for known in tracks["source"].unique() if root.startswith(as_prefix(known)))
        source = min(outer, default=root)
        location = pl.col("location")
        inside = location.bin.starts_with(as_prefix(root)) | (location == root)
        inside &= ~_is_from_server()
        old = tracks.filter(inside)
        return _store(
            self.store, source, inside, old, scan_folder(root, old, folders.filter(inside), prune)
        )

    def list_server(self, url: str) -> ScanReport:
        """Make the library hold what a Subsonic server lists."""
        locations, rows = [], []
        with Subsonic(url) as server, task("Listing the server's songs") as advance:
            source = server.url.encode()
            inside = pl.col("source") == source
            old = _read_library(self.store)[0].filter(inside)
            for song in server.list_songs():
                locations.append(song.id.encode(errors="replace"))
                rows.append(_to_tags(song))
                advance(1)
        if not rows:
            raise ServiceError(
                f"The server at {server.url} lists no songs. The library is unchanged."
            )
        listed = tags.to_frame(rows).with_columns(location=pl.Series(locations, dtype=Bytes))
        listed = listed.unique("location", keep="first")
        same, read = semi_join(old, listed, listed.columns), anti_join(listed, old, listed.columns)
        found = Scan(same, table("tracks", read), old.clear(), table("folders"), {})
        return _store(self.store, source, inside, old, found)

    def remove(self, name: str) -> int:
        """Take a folder or a server out of the library, and return how many tracks it had."""
        require_graph(self.store)
        tracks = _read_library(self.store)[0]
        if is_server(os.fsencode(name.strip().lower())):
            source = normalise_url(name).encode()
        else:  # as `library list` shows it, or else as a path
            shown = {show_path(known): known for known in tracks["source"].unique()}
            source = shown.get(name) or resolve_path(name)
        inside = pl.col("source") == source
        if (old := tracks.filter(inside)).is_empty():
            raise NotFoundError(
                f"{show_path(source)} is not in the library. See `graphrec library list`."
            )
        _replace(self.store, inside, Listening())
        return old.filter(_IS_USABLE).height


def _to_tags(song: RemoteSong) -> tags.Tags:
    credit = tags.split_credit((song.artist or "", *song.artists), ())
    genres = tags.split_genres(song.genres)
    return tags.Tags(None, *credit, song.title, song.album, song.seconds, song.mbid, genres)


def _is_from_server() -> pl.Expr:
    return pl.any_horizontal(pl.col("source").bin.starts_with(start) for start in SCHEMES)


def _read_library(store: Store) -> tuple[pl.DataFrame, pl.DataFrame]:
    def read(session: Session) -> tuple[pl.DataFrame, pl.DataFrame]:
        ledger = Ledger(session, [])
        return ledger.rows("tracks"), ledger.rows("folders")

    try:
        if store.read(lambda session: session.unfinished, unfinished_ok=True):
            with store.writing() as writer:  # which finishes that write
                return read(writer.session)
        return store.read(read)
    except NoGraphError:
        return table("tracks"), table("folders")


def _store(
    store: Store, source: bytes, inside: pl.Expr, old: pl.DataFrame, found: Scan
) -> ScanReport:
    """Put what was found in place of the rows `old`, unless they are the same, and report."""
    new, named = stack([found.same, found.kept, found.read]), pl.lit(source, Bytes)
    if found.read.height or new.height != old.height or set(old["source"].unique()) != {source}:
        tracks, folders = (rows.with_columns(source=named) for rows in (new, found.folders))
        new = _replace(store, inside, Listening(tracks=tracks, folders=folders)).filter(inside)

    before, usable, read = (rows.filter(_IS_USABLE) for rows in (old, new, found.read))
    added = anti_join(read, before, ["location"]).height
    faults = new.drop_nulls("fault").select("location", "fault").rows()
    faults += [(path, reason.lower()) for path, reason in found.failures.items()]
    skipped, bad_files = Counter[str](), []
    for path, reason in sorted(faults):
        skipped[reason] += 1
        if skipped[reason] <= _NAMED_FILES:
            bad_files.append({"file": show_path(path), "reason": reason})
    return ScanReport(
        source=show_path(source),
        tracks=usable.height,
        added=added,
        changed=read.height - added,
        removed=anti_join(before, usable, ["location"]).height,
        unchanged=found.same.filter(_IS_USABLE).height,
        out_of_reach=found.kept.height,
        known=usable.filter(~pl.col("own_song")).height,
        by_known_artists=usable.filter(~pl.col("own_artist")).height,
        skipped=dict(skipped.most_common()),
        bad_files=bad_files,
    )


def _replace(store: Store, inside: pl.Expr, found: Listening) -> pl.DataFrame:
    """Commit `found` in place of the library's rows `inside`, and return all tracks."""

    def update(graph: Listening) -> Listening:
        library = Listening(
            tracks=stack([graph.tracks.filter(~inside), found.tracks]),
            folders=stack([graph.folders.filter(~inside), found.folders]),
        )
        return replace_library(graph, library)

    with store.writing() as writer:
        stored, graph = apply_narrowly(writer.session, [], update, list_dropped)
        change = compute_change("library", stored, graph)
        change.erases = any(
            anti_join(old, new, ["source", "location"]).height
            for old, new in (
                (stored.listening.tracks, graph.tracks),
                (stored.listening.folders, graph.folders),
            )
        )
        if change.deltas:
            commit_with_models(
                writer, change, lambda: update(read_everyone(writer.session).listening)
            )
    return graph.tracks
