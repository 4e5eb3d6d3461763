"""Keep the plays of Spotify's private sessions out, whichever export they come from.

Only the extended history marks them, and only their times are kept. So a listen from elsewhere is
private if it falls in a session, unless the extended history shows the same song played in public.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import polars as pl

from graphrec.data.tables import Id, Listening, table
from graphrec.ingest.merging import reasons, timed
from graphrec.ingest.merging.edits import drop_traces
from graphrec.ingest.merging.frames import (
    anti_join,
    filter_not_null,
    filter_null,
    is_in,
    semi_join,
    stack,
)
from graphrec.ingest.merging.totals import recompute_totals, with_song_artists
from graphrec.ingest.readers.batch import Part

_EXTENDED, _ACCOUNT = timed.SPOTIFY_FORMS
_MINUTE = 60  # some exports drop the seconds
_CLOCK_ERROR = 5  # the next track's scrobble may be this early
_SHORTEST_SCROBBLE = 30
# A portable player plays no Spotify, and a day's count tells no time.
_MAY_BE_SPOTIFY = (pl.col("source") != "rockbox") & ~timed.IS_DAY


class _Origin(IntEnum):
    GRAPH = 0
    BACKUP = 1
    FILE = 2


class _Listen(NamedTuple):
    time: int
    artist: str | None
    song: str | None
    origin: int
    row: int


@dataclass
class _Session:
    earliest: int
    start: int
    end: int
    plays: int  # that were long enough to be scrobbled
    origin: int


def add_spans(graph: Listening, parts: Sequence[Part]) -> Listening:
    """The graph with the time spans of the parts' private plays."""
    spans = [table("private_spans", part.rows) for part in parts if part.table == "private_spans"]
    return (
        graph.replace(private_spans=stack([graph.private_spans, *spans]).unique())
        if spans
        else graph
    )


def find_private(
    old: Listening, restored: Listening, graph: Listening, parts: Sequence[Part]
) -> pl.DataFrame:
    """The `timed.SAME_LISTEN` keys of the private plays among a graph's and a load's listens.

    `old` is the graph before the load, `restored` has its backups added, and `graph` its spans too.
    """
    theirs = is_in("user", graph.private_spans["user"].unique())

    def stored(side: Listening) -> pl.DataFrame:
        return timed.unpack(filter_not_null(side.listens.filter(theirs), "time"))

    if graph.private_spans.is_empty():
        return table("listens").select(timed.SAME_LISTEN)
    given = [_listens_of(part, graph).filter(theirs) for part in parts if part.table == "listens"]
    listens = stack([stored(graph), *given]).filter(_MAY_BE_SPOTIFY & pl.col("time").is_not_null())
    listens = listens.select(timed.SAME_LISTEN).unique().sort("time", "artist", "song")
    listens = _with_origin(listens, stored(old), stored(restored), ["user", "source", "time"])
    listens = listens.with_row_index("row")
    spans = graph.private_spans
    spans = _with_origin(spans, old.private_spans, restored.private_spans, spans.columns)

    private: list[int] = []
    by_user = listens.partition_by("user", as_dict=True)
    for user, own in spans.sort("start", "end").partition_by("user", as_dict=True).items():
        if user in by_user:
            private += _private_rows(own, by_user[user])
    return listens[private].select(timed.SAME_LISTEN)


def drop_private_rows(
    parts: Sequence[Part],
    resolved: Sequence[Part],
    graph: Listening,
    private: pl.DataFrame,
    skipped: Counter[str],
) -> list[Part]:
    """`parts` without the private rows. `resolved` holds the same rows, with ids for names."""
    kept = []
    for part, twin in zip(parts, resolved, strict=True):
        if part.table == "listens":
            rows = _listens_of(twin, graph).with_row_index()
            public = anti_join(rows, private, timed.SAME_LISTEN)["index"]
            skipped[reasons.PRIVATE] += rows.height - len(public)
            part = replace(part, rows=part.rows[public])
        kept.append(part)
    return kept


def erase_private(graph: Listening, private: pl.DataFrame) -> tuple[Listening, int]:
    """The graph without these listens and what only they brought, and how many it held."""
    theirs = is_in("user", private["user"].unique())
    known = timed.unpack(filter_not_null(graph.listens.filter(theirs), "time"))
    erased = semi_join(known, private, timed.SAME_LISTEN)
    if erased.is_empty():
        return graph, 0
    public = timed.pack(anti_join(known, private, timed.SAME_LISTEN))
    others = [filter_null(graph.listens.filter(theirs), "time"), graph.listens.filter(~theirs)]
    rest = recompute_totals(graph, graph.replace(listens=stack([public, *others])))
    return drop_traces(rest, erased, origin=None), erased.height


def _listens_of(part: Part, graph: Listening) -> pl.DataFrame:
    rows = with_song_artists(part.rows, graph.songs)
    return table("listens", rows.with_columns(source=pl.lit(part.source, Id)))


def _with_origin(
    rows: pl.DataFrame, old: pl.DataFrame, restored: pl.DataFrame, key: Sequence[str]
) -> pl.DataFrame:
    rows = rows.with_columns(origin=int(_Origin.FILE))
    for origin, side in ((_Origin.BACKUP, restored), (_Origin.GRAPH, old)):
        rows = rows.update(side.select(key).unique().with_columns(origin=int(origin)), on=key)
    return rows


def _private_rows(spans: pl.DataFrame, listens: pl.DataFrame) -> Iterator[int]:
    """For one user, whose spans and listens are in order of time."""
    sessions, ends = _sessions(spans), sorted(spans["end"])
    sources = {
        source: [_Listen(*row) for row in rows.select(_Listen._fields).iter_rows()]
        for (source,), rows in listens.partition_by("source", as_dict=True).items()
    }
    public = sources.pop(_EXTENDED, [])
    for source, rows in sources.items():
        doubtful = _not_played_in_public(rows, public, ends, source)
        times = [listen.time for listen in doubtful]
        for session in sessions:
            yield from (listen.row for listen in _during(session, doubtful, times))


def _sessions(spans: pl.DataFrame) -> list[_Session]:
    """Private plays that follow one another, with no public one between them."""
    sessions: list[_Session] = []
    for earliest, start, end, origin in spans.drop("user").iter_rows():
        plays = int(end == start or end - start >= _SHORTEST_SCROBBLE)
        if sessions and earliest <= sessions[-1].end + _CLOCK_ERROR:
            last = sessions[-1]
            last.end, last.origin = max(last.end, end), max(last.origin, origin)
            last.plays += plays
        else:
            sessions.append(_Session(earliest, start, end, plays, origin))
    return sessions


def _not_played_in_public(
    listens: list[_Listen], public: list[_Listen], private_ends: list[int], source: str
) -> list[_Listen]:
    """The listens that pair with no public play. Each public play pairs with one at most."""
    waiting = defaultdict(list)
    for play in reversed(public):
        waiting[play.artist, play.song].append(play.time)
    unpaired = []
    for listen in listens:
        time, ends = listen.time, waiting.get((listen.artist, listen.song), [])
        if source == _ACCOUNT:
            first, last = time, time + _MINUTE - 1
        else:  # a scrobble's play has ended before the next private one does
            following = private_ends[bisect_right(private_ends, time + _MINUTE) :][:1]
            first, last = time - _MINUTE, min([time + timed.WINDOW, *following])
        while ends and ends[-1] < first:
            ends.pop()
        if ends and ends[-1] <= last:
            ends.pop()
        else:
            unpaired.append(listen)
    return unpaired


def _during(session: _Session, listens: list[_Listen], times: list[int]) -> list[_Listen]:
    first = bisect_left(times, session.start - _MINUTE)
    last = bisect_left(times, session.end - _CLOCK_ERROR)
    inside = listens[first:last]
    if len(inside) >= session.plays or (not inside and session.plays > 1):
        return inside
    # A play is missing. A paused first one began earlier, and some scrobblers stamp a play's end.
    near = [
        listen
        for listen in listens[max(first - 1, 0) : first] + listens[last : last + 1]
        if session.earliest - _CLOCK_ERROR <= listen.time <= session.end + _MINUTE
    ]
    # A listen that was stored beside this very session has been judged public already.
    return inside + [one for one in near if not one.origin == session.origin != _Origin.FILE]
