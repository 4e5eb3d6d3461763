"""Which of one person's listens fall in their private sessions, judged by time alone."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import polars as pl

from graphrec.ingest.merging.clocks import WINDOW
from graphrec.ingest.merging.sources import ACCOUNT, EXTENDED

_MINUTE = 60  # some exports drop the seconds
_CLOCK_ERROR = 5  # the next track's scrobble may be this early
_SHORTEST_SCROBBLE = 30
_SHORT_PAUSE = 15 * 60


class Origin(IntEnum):
    """Where a load first meets a listen or a span."""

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


def find_private_rows(spans: pl.DataFrame, listens: pl.DataFrame) -> Iterator[int]:
    """The `row` of each private listen. Both frames have an `origin`, and listens are by time."""
    sessions, ends = _join_spans(spans), sorted(spans["end"])
    is_public = pl.col("source") == EXTENDED
    public = _to_listens(listens.filter(is_public))
    histories = listens.filter(~is_public).partition_by("user", "source", as_dict=True)
    for (_, source), rows in histories.items():
        doubtful = _not_played_in_public(_to_listens(rows), public, ends, source)
        times = [listen.time for listen in doubtful]
        starts = [bisect_left(times, session.start - _MINUTE) for session in sessions]
        stops = [bisect_left(times, session.end - _CLOCK_ERROR) for session in sessions]
        # A scrobbler that recorded one private play records the others too, as each begins.
        scrobbles_private = source != ACCOUNT and starts != stops
        for session, first, last in zip(sessions, starts, stops, strict=True):
            inside = doubtful[first:last]
            yield from (listen.row for listen in inside)
            if len(inside) < session.plays and (inside or session.plays == 1):
                beside = doubtful[max(first - 1, 0) : first] + doubtful[last : last + 1]
                yield from (one.row for one in beside if _may_be(one, session, scrobbles_private))


def _may_be(listen: _Listen, session: _Session, scrobbles_private: bool) -> bool:
    """Whether the listen just before or after a session may be the play that it seems to lack.

    A paused first play began earlier than the session, and some scrobblers stamp a play's end.
    """
    if listen.origin == session.origin != Origin.FILE:
        return False  # it was stored beside this very session, and so judged public already
    if not session.earliest - _CLOCK_ERROR <= listen.time <= session.end + _MINUTE:
        return False
    was_next_in_queue = listen.time <= session.earliest + _MINUTE
    return scrobbles_private or was_next_in_queue or listen.time >= session.start - _SHORT_PAUSE


def _to_listens(rows: pl.DataFrame) -> list[_Listen]:
    return [_Listen(*row) for row in rows.select(_Listen._fields).iter_rows()]


def _join_spans(spans: pl.DataFrame) -> list[_Session]:
    """Private plays that follow one another, with no public play or long pause between them."""
    # Two downloads may differ in whether they hold the play before.
    spans = spans.group_by("start", "end").agg(pl.col("earliest").max(), pl.col("origin").min())
    sessions: list[_Session] = []
    for start, end, earliest, origin in spans.sort("start", "end").iter_rows():
        plays = int(end == start or end - start >= _SHORTEST_SCROBBLE)
        if sessions and max(earliest, start - _SHORT_PAUSE) <= sessions[-1].end + _CLOCK_ERROR:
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
        if source == ACCOUNT:
            first, last = time, time + _MINUTE - 1
        else:  # a scrobble's play has ended before the next private one does
            following = private_ends[bisect_right(private_ends, time + _MINUTE) :][:1]
            first, last = time - _MINUTE, min([time + WINDOW, *following])
        while ends and ends[-1] < first:
            ends.pop()
        if ends and ends[-1] <= last:
            ends.pop()
        else:
            unpaired.append(listen)
    return unpaired
