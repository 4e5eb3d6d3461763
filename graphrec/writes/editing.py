"""Changes made by hand: friendships, loves, hidden items, and merged artists."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import polars as pl

from graphrec.data.tables import Listening
from graphrec.data.vocabulary import Level
from graphrec.errors import SettingError
from graphrec.ingest.merging import edits, links, tombstones
from graphrec.recommend.lookup import Lookup
from graphrec.recommend.marks import Mark, list_marked
from graphrec.recommend.matches import read_library_matches, read_matches
from graphrec.results import UnmatchedArtist
from graphrec.runtime.cache import Cache
from graphrec.runtime.progress import notice
from graphrec.store.base import Store, Writer
from graphrec.store.contents import Contents
from graphrec.store.difference import compute_change
from graphrec.writes import building
from graphrec.writes.narrowing import commit_edit, find_concerned


@dataclass(frozen=True)
class Editor:
    """Makes one edit at a time to `store`. Users and artists are given by id or name."""

    store: Store
    cache: Cache

    def set_friendship(self, one: str, other: str, present: bool) -> bool:
        """Add or remove a friendship, and return whether that changed the graph."""
        if one == other:
            raise SettingError("A friendship needs two different users.")
        with self._open_writer() as (writer, lookup):
            pair = [lookup.user(one), lookup.user(other)]
            edit = partial(links.set_friendship, pair=pair, present=present)
            return _commit_small(writer, "friend" if present else "unfriend", edit)

    def set_mark(self, job: Mark, user: str, item: str, levels: list[Level], present: bool) -> bool:
        """Hide or love an artist or a song, or undo that. Returns whether the graph changed."""
        with self._open_writer() as (writer, lookup):
            user = lookup.user(user)
            # An undo means what was marked, not its better known namesake.
            marked = [] if present else list_marked(writer.session, self.cache, job, user)
            among = {(each.kind, each.id) for each in marked}
            found, key = lookup.first_item(levels, item, prefer="name", among=among)
            if found == "song" and len(levels) > 1:
                notice(f"Took {item!r} as the song {lookup.describe(found, key)}.")
            prefix = "song_" * (found == "song")
            # Each takes the place of the other.
            tables = {f"{prefix}hides": False, f"{prefix}loves": False} if present else {}
            tables[f"{prefix}{job}s"] = present
            return _commit_small(
                writer, job, partial(links.set_pair, pair=[user, key], tables=tables)
            )

    def merge_artists(self, keep: str, drop: str) -> None:
        """Give all that the artist `drop` has to `keep`, and remove `drop`."""
        with self._open_writer() as (writer, lookup):
            keep, drop = (lookup.item("artist", text, prefer=None) for text in (keep, drop))
            _merge_artists(writer, "merge-artists", [(keep, drop)])

    def merge_matches(self, user: str | None) -> list[UnmatchedArtist]:
        """Merge a user's unmatched artists, or the library's, into sure matches. Return them."""
        with self._open_writer() as (writer, _):
            if user is None:
                unmatched: list[UnmatchedArtist] = read_library_matches(writer.session)
            else:
                unmatched = read_matches(writer.session, self.cache, user).unmatched
            sure = [artist for artist in unmatched if artist.matches and artist.matches[0].sure]
            if sure:
                _merge_artists(writer, "matches", [(one.matches[0].id, one.id) for one in sure])
        return sure

    def unforget(self, user: str) -> bool:
        """Let loads and pulls bring a forgotten user back. Returns whether they were forgotten."""
        with self._open_writer() as (writer, _):
            return _commit_small(writer, "unforget", partial(tombstones.lift_user, user=user))

    @contextmanager
    def _open_writer(self) -> Iterator[tuple[Writer, Lookup]]:
        building.require_graph(self.store)
        with self.store.writing() as writer:
            yield writer, Lookup(writer.session, self.cache)


def _merge_artists(writer: Writer, job: str, pairs: list[tuple[str, str]]) -> None:
    users = find_concerned(writer.session, pl.DataFrame({"artist": [drop for _, drop in pairs]}))
    commit_edit(writer, job, users, partial(edits.merge_artist_pairs, pairs=pairs))


def _commit_small(writer: Writer, job: str, edit: Callable[[Listening], Listening]) -> bool:
    """Make an edit that needs nobody's plays, and tell whether it changed the graph."""
    stored = Contents(writer.session, users=[])
    change = compute_change(job, stored, edit(stored.listening))
    if change.deltas:
        writer.commit(change)
    return bool(change.deltas)
