"""Which of one person's listens fall in their private sessions, judged by time alone."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from graphrec.ingest.merging.clocks import CLOCK_ERROR, CROSSFADE, SHORTEST_SCROBBLE, SLACK, WINDOW
from graphrec.ingest.merging.sources import ACCOUNT, EXTENDED

_MINUTE = 60  # some exports drop the seconds
_SHORTEST_PLAY = 30
_TELLING_PLAYS = 3  # a source that has none of so many does not record them
_ITEM = ["artist", "song"]


class Origin(IntEnum):
    """Where a load first meets a listen or a span."""

    GRAPH = 0
    BACKUP = 1
    FILE = 2


class _Listen(NamedTuple):
    time: int
    artist: str | None
    song: str | None
    title: str | None
    origin: int
    row: int


@dataclass
class _Session:
    earliest: int  # when its first play began, if that was paused for as long as can be
    start: int
    end: int
    plays: int  # those long enough to be scrobbled
    origin: int


def find_private_rows(spans: pl.DataFrame, listens: pl.DataFrame) -> Iterator[int]:
    """The `row` of each private listen. Both frames have an `origin`, and listens are by time."""
    sessions, ends = _join_spans(spans), sorted(spans["end"])
    is_public = pl.col("source") == EXTENDED
    public = _to_listens(listens.filter(is_public))
    # A listen that a source holds twice must not pass for two of a session's plays. So times with
    # and without seconds are judged apart, and a resent scrobble shares the fate of the first.
    histories = listens.filter(~is_public).partition_by("user", "source", "coarse", as_dict=True)
    is_repeat = (pl.col("time").diff() < SHORTEST_SCROBBLE).over(_ITEM) & ~pl.col("coarse")
    for (_, source, _), rows in histories.items():
        rows = rows.with_columns(first=pl.when(~is_repeat.fill_null(False)).then("row"))
        firsts = _to_listens(rows.drop_nulls("first"))
        doubtful = _not_played_in_public(firsts, public, ends, source)
        inside = _find_inside(sessions, doubtful)
        ignores = not any(inside) and _misses_plays(firsts, doubtful, sessions, public)
        private = [doubtful[at].row for at in _claim_listens(sessions, inside, doubtful, ignores)]
        yield from rows.filter(pl.col("first").forward_fill().over(_ITEM).is_in(private))["row"]


def _find_inside(sessions: list[_Session], listens: list[_Listen]) -> list[range]:
    """The positions of the listens within each session."""
    times = [listen.time for listen in listens]
    return [
        range(bisect_left(times, one.start - _MINUTE), bisect_left(times, one.end - CLOCK_ERROR))
        for one in sessions
    ]


def _misses_plays(
    listens: list[_Listen], doubtful: list[_Listen], sessions: list[_Session], public: list[_Listen]
) -> bool:
    """Whether a source with no listen in any session has missed too many plays for chance."""
    if not doubtful:
        return False
    missed = 0
    for origin in Origin:
        # Stored beside a session, a source has lost its plays of it, and so shows nothing.
        times = [one.time for one in listens if one.origin != origin or origin == Origin.FILE]
        during = (one for one in sessions if times and times[0] < one.start < times[-1])
        missed += sum(one.plays for one in during if one.origin == origin)
    if len(doubtful) == len(listens):
        missed += sum(listens[0].time < play.time < listens[-1].time for play in public)
    return missed >= _TELLING_PLAYS


def _claim_listens(
    sessions: list[_Session], spans: list[range], listens: list[_Listen], ignores: bool
) -> set[int]:
    """The positions of the listens within each session, and beside one that lacks a play."""
    claims = Counter(chain(*spans))
    # A listen that two sessions claim counts for neither. One session's claim can thus leave its
    # neighbour a play short, so they are visited in both directions.
    pairs = list(zip(sessions, spans, strict=True))
    for session, inside in pairs[::-1] + pairs:
        if sum(claims[at] == 1 for at in inside) < session.plays:
            beside = (at for at in (inside.start - 1, inside.stop) if 0 <= at < len(listens))
            claims.update(at for at in beside if _may_be_lacking(listens[at], session, ignores))
    return set(claims)


def _may_be_lacking(listen: _Listen, session: _Session, ignores: bool) -> bool:
    """Whether the listen just before or after a session may be the play that it lacks.

    A paused first play began earlier than the session, and some scrobblers stamp a play's end.
    In a source that `ignores` sessions, a listen from long before is another player's.
    """
    if listen.origin == session.origin != Origin.FILE:
        return False  # they were stored together, so the session has taken its play already
    earliest = max(session.earliest, session.start - WINDOW) if ignores else session.earliest
    return earliest - CROSSFADE - SLACK <= listen.time <= session.end + _MINUTE


def _to_listens(rows: pl.DataFrame) -> list[_Listen]:
    return [_Listen(*row) for row in rows.select(_Listen._fields).iter_rows()]


def _join_spans(spans: pl.DataFrame) -> list[_Session]:
    """Private plays that follow one another, with no public play or long pause between them."""
    # Two downloads may hold one play, and only one of them the play before that bounds its pause.
    spans = spans.group_by("start", "end").agg(pl.col("earliest").max(), pl.col("origin").min())
    sessions: list[_Session] = []
    for start, end, earliest, origin in spans.sort("start", "end").iter_rows():
        plays = int(end == start or end - start >= _SHORTEST_PLAY)  # a length of 0 may be unknown
        if sessions and max(earliest, start - WINDOW) <= sessions[-1].end + CLOCK_ERROR:
            last = sessions[-1]
            last.end, last.origin = max(last.end, end), max(last.origin, origin)
            last.plays += plays
        else:
            sessions.append(_Session(earliest, start, end, plays, origin))
    return sessions


def _not_played_in_public(
    listens: list[_Listen], public: list[_Listen], private_ends: list[int], source: str
) -> list[_Listen]:
    """The listens that pair with no public play. Each public play pairs with one at most.

    The first pass pairs by song. The second pairs the rest `loosely`: by title alone, and after a
    pause of any length.
    """
    public_ends = [play.time for play in public]

    def find_ends(time: int, loosely: bool) -> tuple[int, int]:
        """The earliest and the latest end of a play that this source reports at `time`."""
        if source == ACCOUNT:
            return time, time + _MINUTE - 1
        last = time + WINDOW
        if loosely:  # however long or paused, it is the next play to end
            last = max(last, _find_next(public_ends, time + _MINUTE) or last)
        # A public play cannot outlast the next private one.
        return time - _MINUTE, min(last, _find_next(private_ends, time + _MINUTE) or last)

    for loosely, key in ((False, attrgetter(*_ITEM)), (True, attrgetter("title"))):
        waiting = defaultdict(list)
        for play in reversed(public):
            waiting[key(play)].append(play)
        unpaired, passed = [], []
        for listen in listens:
            (first, last), plays = find_ends(listen.time, loosely), waiting[key(listen)]
            while plays and plays[-1].time < first:
                passed.append(plays.pop())
            if plays and plays[-1].time <= last:
                plays.pop()
            else:
                unpaired.append(listen)
        listens, public = unpaired, sorted(chain(passed, *waiting.values()), key=attrgetter("time"))
    return listens


def _find_next(times: list[int], after: int) -> int | None:
    position = bisect_right(times, after)
    return times[position] if position < len(times) else None
