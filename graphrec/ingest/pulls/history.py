"""Fetching the part of one account's history that the graph lacks."""

from collections.abc import Iterator, Sequence
from time import time
from typing import NamedTuple

from graphrec.ingest.pulls.service import Page, Service
from graphrec.ingest.readers import records
from graphrec.ingest.readers.batch import Batch
from graphrec.ingest.readers.checks import check_records

# Players that were offline submit late, so the newest listens are asked for again.
_LATE_LISTENS, _LATE_SECONDS = 100, 14 * 86_400


class Pulled(NamedTuple):
    """The graph holds all of an account's listens between these times."""

    oldest: int | None  # None, once the history's start is reached
    newest: int


NOTHING = Pulled(None, 0)


def fetch_history(service: Service, account: str, pulled: Pulled) -> Iterator[tuple[Page, Pulled]]:
    """What is new, and then what an earlier pull left. Each page comes with how far we are."""
    now = int(time()) + 1
    oldest, newest = (now, 0) if pulled == NOTHING else pulled
    if newest:
        times: list[int] = []
        for page in service.poll(account, newest, now):
            times += page.times
            yield page, pulled
        newest = max(newest, _find_settled(times, now))
    if oldest is not None:
        for page in service.walk_back(account, oldest + 1):
            if page.times:
                newest = newest or _find_settled(page.times, now)
                yield page, Pulled(min(page.times), newest)
    yield Page([], []), Pulled(None, newest)


def _find_settled(times: Sequence[int], now: int) -> int:
    """The time before which no more listens are expected."""
    recent = sorted((min(at, now) for at in times), reverse=True) or [0]
    return max(1, recent[0] - _LATE_SECONDS, *recent[_LATE_LISTENS:][:1])


def check_listens(service: Service, account: str, user: str, rows: list[records.Record]) -> Batch:
    """Fetched rows as one user's listens, checked as those of an export are."""
    return check_records(rows, service.source, user, f"{service.title} history of {account}")
