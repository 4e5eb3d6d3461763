"""One user's timed listens and played songs, read without Polars."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphrec.data.vocabulary import Level
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.pages import read_page
from graphrec.store.queries import read_query
from graphrec.store.songs import read_mbids

_CODED = ("user", "artist", "song")


class Track(NamedTuple):
    """A song, or an artist alone. It has no `id` while it waits in the inbox."""

    artist: str | None
    song: str | None
    id: str | None = None
    mbid: str | None = None  # of the recording
    artist_id: str | None = None


class Listen(NamedTuple):
    """A play at a known time, in Unix seconds."""

    time: int
    track: Track
    album: str | None = None


class StoredListens:
    """One user's listens in the ledger, as rows in no order."""

    def __init__(self, session: Session, user: str) -> None:
        self._session = session
        names = [*_CODED, "time", "album", "duplicates.list.element.time"]
        self._rows = _read_own(session, schema.page_of(user), user, names, _CODED)
        self.times = self._rows["time"].to_numpy() if self._rows else np.empty(0, np.int64)

    def take(self, rows: Sequence[int]) -> list[Listen]:
        """The listens in these rows, with the graph's names."""
        if not (self._rows and rows):
            return []
        found = self._rows.take(rows).to_pylist()
        songs = read_songs(self._session, {row["song"] for row in found} - {None})
        alone = {row["artist"] for row in found if row["song"] is None}
        names = catalogue.read_names(self._session, schema.ARTIST, alone)
        artists = {key: Track(names.get(key, key), None, key, None, key) for key in alone}
        # The ledger may still hold a song that was deleted in Browser.
        tracks = (
            songs.get(key, Track(None, key, key))
            if (key := row["song"])
            else artists[row["artist"]]
            for row in found
        )
        return [
            Listen(row["time"], track, row.get("album"))
            for row, track in zip(found, tracks, strict=True)
        ]

    def find_reports(self, times: Collection[int]) -> list[tuple[int, int]]:
        """The time and the row of each source's report that has one of these times."""
        wanted, (other_times, other_rows) = np.fromiter(times, np.int64), self._other_reports
        own, others = np.flatnonzero(np.isin(self.times, wanted)), np.isin(other_times, wanted)
        found = np.r_[self.times[own], other_times[others]], np.r_[own, other_rows[others]]
        return list(zip(*(column.tolist() for column in found), strict=True))

    def has_other_reports(self, row: int) -> bool:
        """Whether several sources told of this listen, so that any of them may have named it."""
        return bool(self._rows and self._rows.slice(row, 1).to_pylist()[0].get("duplicates"))

    @cached_property
    def _other_reports(self) -> tuple[NDArray, NDArray]:
        if not self._rows or "duplicates" not in self._rows.column_names:
            return self.times[:0], self.times[:0]
        lists = self._rows["duplicates"].combine_chunks()
        times = pc.list_flatten(lists).field("time").fill_null(0)
        return times.to_numpy(), pc.list_parent_indices(lists).to_numpy()


def read_songs(session: Session, ids: Collection[str]) -> dict[str, Track]:
    """Those of these songs that exist."""
    titles = catalogue.read_names(session, schema.SONG, ids)
    credits, mbids = catalogue.read_credits(session, [*titles]), read_mbids(session, [*titles])
    return {
        key: Track(name, title, key, mbids.get(key), artist)
        for key, title in titles.items()
        for artist, name in [credits.get(key, (None, None))]
    }


def read_played(session: Session, level: Level, user: str) -> dict[str, int]:
    """A user's plays of every artist or song, however many."""
    rows = session.rows(read_query("view/plays", **schema.blanks_of(level)), users=[user])
    return next((dict(zip(items, n, strict=True)) for _, items, n in rows if items), {})


def read_own_titles(session: Session, user: str) -> dict[str, list[str]]:
    """The titles under which a user sent a song that has another."""
    titles = defaultdict(list)
    if rows := _read_own(session, "recordings", user, ["user", "song", "name"]):
        for row in rows.drop_null().to_pylist():
            titles[row["song"]].append(row["name"])
    return titles


def read_deletions(session: Session, user: str) -> set[tuple[int, str]]:
    """The time and the digest of each report of a listen that a user deleted."""
    rows = _read_own(session, "deletions", user, ["user", "time", "digest"])
    return {(row["time"], row["digest"]) for row in rows.to_pylist()} if rows else set()


def find_recording(session: Session, mbid: str) -> set[str]:
    """The songs that the graph, a listener or the library gives this MBID."""
    found = {song for (song,) in session.rows(read_query("read/recording"), mbid=mbid)}
    for page in ("recordings", "tracks"):
        if rows := read_page(session, page, ["mbid", "song"]):
            found.update(rows["song"].filter(pc.equal(rows["mbid"], mbid)).drop_null().to_pylist())
    return found


def _read_own(
    session: Session, page: str, user: str, names: Sequence[str], coded: Sequence[str] = ()
) -> pa.Table | None:
    if not (rows := read_page(session, page, names, coded)):
        return None
    theirs = pc.is_in(rows["user"], pa.array([user]))
    return rows.filter(pc.and_(theirs, rows["time"].is_valid()) if "time" in names else theirs)
