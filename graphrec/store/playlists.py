"""The playlists that were offered, to and from their tables."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.results import Reason, Recommendation
from graphrec.store import catalogue, schema
from graphrec.store.base import Session
from graphrec.store.ledger import Ledger

# The column that holds a reason's id, so that it follows merges and goes with what it names.
_COLUMNS = {"member": "friend"} | {kind: kind for kind in ("friend", "artist", "song", "tag")}
_NAMED = {"artist": schema.ARTIST, "song": schema.SONG}


@dataclass(frozen=True)
class Playlist:
    """One playlist in one week."""

    key: str  # stands for its users and all that they asked for
    week: date  # the Monday
    users: Sequence[str]
    songs: Sequence[Recommendation]  # in playing order, and naming no strangers


class Offered:
    """The stored playlists of one revision."""

    def __init__(self, session: Session) -> None:
        ledger = Ledger(session, [])
        self._tracks, self._reasons = ledger.rows("playlists"), ledger.rows("reasons")

    def find_weeks(self, users: Collection[str]) -> list[tuple[str, date]]:
        """Each song that was offered to any of these users, with its week."""
        return self._tracks.filter(pl.col("user").is_in(users)).select("song", "week").rows()

    def read(self, session: Session, playlist: str, week: date) -> list[Recommendation]:
        """Those of a playlist's songs that still exist, under their present names."""
        tracks = self._tracks.filter(playlist=playlist, week=week).unique("rank").sort("rank")
        reasons = self._reasons.filter(playlist=playlist, week=week).sort("order").to_dicts()
        names = {
            kind: catalogue.read_names(session, nodes, {row[kind] for row in reasons} - {None})
            for kind, nodes in _NAMED.items()
        }
        because = defaultdict(list)
        for row in reasons:
            key = row[_COLUMNS.get(kind := row["kind"], "key")]
            if name := names[kind].get(key) if kind in names else row["name"] or key:
                because[row["rank"]].append(Reason(kind, key, name, row["contribution"]))
        titles = catalogue.read_names(session, schema.SONG, set(tracks["song"]))
        artists = {s: name for s, (_, name) in catalogue.read_credits(session, [*titles]).items()}
        rows = tracks.select("rank", "song", "score", "fallback").rows()
        return [
            Recommendation(at, song, titles[song], score, fallback, because[at], artists.get(song))
            for at, song, score, fallback in rows
            if song in titles
        ]


def to_tables(playlists: Sequence[Playlist]) -> Listening:
    """Just the tables that hold these playlists."""
    tracks, reasons = [], []
    for playlist in playlists:
        for rank, song in enumerate(playlist.songs, 1):
            track = {"playlist": playlist.key, "week": playlist.week, "rank": rank}
            scored = {"song": song.id, "score": song.score, "fallback": song.fallback}
            tracks += [track | scored | {"user": user} for user in playlist.users]
            reasons += [
                track
                | {"order": order, "kind": why.kind, "contribution": why.contribution}
                | {_COLUMNS.get(why.kind, "key"): why.id}
                | {"name": None if why.kind in _COLUMNS else why.name}
                for order, why in enumerate(song.because)
            ]
    return Listening(playlists=table("playlists", tracks), reasons=table("reasons", reasons))
