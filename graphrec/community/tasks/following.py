"""Pulling what is new of an account that a member follows."""

import time
from contextlib import closing
from dataclasses import replace

from graphrec.errors import NotMemberError, ServiceError, SettingError
from graphrec.ingest.merging.reasons import MAYBE_PRIVATE
from graphrec.ingest.pulls import open_service
from graphrec.ingest.pulls.history import Pulled, check_listens, fetch_history
from graphrec.ingest.pulls.service import NoHistoryError, Service
from graphrec.ingest.readers.records import Record
from graphrec.store.base import Store
from graphrec.store.inbox import accounts
from graphrec.writes.loading import load

SECONDS_A_ROUND = 15 * 60
# A long history comes in turns, so that other members' accounts get theirs in between.
_LISTENS_A_TURN, _SECONDS_A_TURN = 100_000, 30
_HELD_BACK = (
    "Some listens were left out, as they may be from your private sessions on Spotify. To get the "
    "others back, upload one zip with Spotify's extended history and an export of this account."
)


def follow(store: Store, key: str) -> None:
    """Take one turn, and note for the member how it went."""
    if not (followed := accounts.read_account(store.inbox, key)):
        return
    # All accounts are due together, so that one process serves them.
    next_round = (int(time.time()) // SECONDS_A_ROUND + 1) * SECONDS_A_ROUND
    try:
        with closing(open_service(followed.service)) as service:
            is_whole = _take_turn(store, service, key, followed)
    except NotMemberError:
        return
    except NoHistoryError as error:
        accounts.record_pull(store.inbox, key, "failed", str(error), next_round)
    except Exception as error:  # left waiting, it would hold up the member's playlist
        is_theirs = isinstance(error, ServiceError | SettingError)
        cause = "The service cannot be reached, or refused" if is_theirs else "It cannot be loaded"
        message = f"{cause}. The server will try again."
        accounts.record_pull(store.inbox, key, "failed", message, int(time.time()))
        raise
    else:
        state, due = ("following", next_round) if is_whole else ("waiting", int(time.time()))
        accounts.record_pull(store.inbox, key, state, "", due)


def _take_turn(store: Store, service: Service, key: str, followed: accounts.Followed) -> bool:
    """Returns whether it reached the end. What was fetched is kept, however it ends."""
    start = reached = Pulled(followed.oldest, followed.newest)
    rows: list[Record] = []
    deadline = time.monotonic() + _SECONDS_A_TURN

    def check() -> None:
        if not accounts.read_account(store.inbox, key):
            raise NotMemberError

    try:
        for page, reached in fetch_history(service, followed.account, start):
            rows += page.rows
            is_long = len(rows) >= _LISTENS_A_TURN or time.monotonic() > deadline
            if is_long and reached != start and reached.oldest is not None:
                return False
        return True
    finally:
        if rows:
            batch = check_listens(service, followed.account, followed.user, rows)
            report = load(store, replace(batch, from_member=True), check=check)
            if MAYBE_PRIVATE in report.skipped:
                accounts.record_remark(store.inbox, key, _HELD_BACK)
        accounts.record_progress(store.inbox, key, *reached)
