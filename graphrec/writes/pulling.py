"""Pulling histories and friends from a service into the graph, a part at a time."""

from collections import Counter, defaultdict
from contextlib import closing, suppress
from itertools import chain
from time import monotonic

import polars as pl

from graphrec.data.json_values import Record
from graphrec.data.tables import Listening, table
from graphrec.errors import NoGraphError, ServiceError, SettingError, TooLargeError
from graphrec.ingest.merging import reasons, tombstones
from graphrec.ingest.merging.frames import is_in
from graphrec.ingest.pulls import open_service
from graphrec.ingest.pulls.history import NOTHING, Pulled, check_listens, fetch_history
from graphrec.ingest.pulls.service import MOST_FRIENDS, NoHistoryError, Service
from graphrec.ingest.readers import Batch, Part, limits
from graphrec.recommend.matches import count_plays, summarise_plays
from graphrec.results import LoadReport
from graphrec.runtime.progress import notice, task
from graphrec.store.base import Session, Store
from graphrec.store.contents import Contents
from graphrec.writes.loading import MATCHED, load

# A write takes about a second. Between two, the graph is free for others.
_LISTENS_A_WRITE, _SECONDS_A_WRITE = 100_000, 60


def pull(
    store: Store, service: str, account: str, user: str | None, friends: bool, everything: bool
) -> LoadReport:
    """Fetch what the graph lacks of an account. What was fetched is kept, however the pull ends."""
    for name in (account, user):
        if name is not None and not _is_name(name):
            raise SettingError(f"{name!r:.60} is no name: use 1 to 500 printable characters.")
    known = Listening()
    with suppress(NoGraphError):
        known = store.read(lambda session: Contents(session, []).listening)
    with closing(open_service(service)) as api:
        job = _Pull(store, api, known, everything)
        try:
            owner = job.add_own_history(account.strip(), user and user.strip())
            if friends:
                job.add_friends(account.strip())
        except (ServiceError, KeyboardInterrupt):
            job.write()
            if job.reports:
                notice("What was fetched is stored. The same command goes on from there.")
            raise
        job.write()
    return _sum_reports(job.reports, _report_matched(store, owner, known))


class _Pull:
    def __init__(self, store: Store, service: Service, known: Listening, everything: bool) -> None:
        self._store, self._service, self._known = store, service, known
        self._left_out: Counter[str] = Counter()
        rows = known.pulls.filter(service=service.source)
        # Both services ignore the case of a name.
        self._users: dict[str, str] = dict(rows.select("account", "user").rows())
        self._pulled = {
            account: Pulled(*times)
            for account, *times in rows.select("account", *Pulled._fields).rows()
            if not everything
        }
        self._stored = set(known.users["id"])
        self._taken = {user.casefold(): user for user in sorted(self._stored)}
        self._listens: dict[str, list[Record]] = defaultdict(list)
        self._friendships: list[tuple[str, str]] = []
        self._written = monotonic()
        self.reports: list[LoadReport] = []

    def add_own_history(self, account: str, user: str | None) -> str:
        name = user or account
        if name not in self._stored:
            name = self._taken.get(name.casefold(), name)
        if self._is_forgotten(account, name):
            tombstones.refuse(name)
        owner = self._users.setdefault(account.casefold(), name)
        if user not in (None, name):
            raise SettingError(
                f"The users {name!r} and {user!r} differ only in case. Give --user the first if "
                "they are one person, or else another name."
            )
        if user not in (None, owner):
            raise SettingError(
                f"The {self._service.title} account {account!r} is already the user {owner!r}. "
                f"Leave out --user, or forget {owner!r} first."
            )
        self._taken[owner.casefold()] = owner
        self._add_history(account)
        return owner

    def add_friends(self, account: str) -> None:
        names = list(filter(_is_name, self._service.list_friends(account)))
        if len(names) > MOST_FRIENDS:
            self.write()
            raise TooLargeError(f"{account!r} is past the limit of {MOST_FRIENDS:,} friends.")
        if not names:
            notice(f"Nobody whom {account!r} follows on {self._service.title} follows them back.")
        forgotten = {name for name in names if self._is_forgotten(name, name)}
        self._left_out[reasons.FORGOTTEN] += len(forgotten)
        names = [name for name in names if name not in forgotten]
        for name in names:
            self._name_friend(name)
        self._befriend(account, names)
        with task(f"Friends of {account}", len(names)) as advance:
            for name in names:
                try:
                    self._add_history(name)
                    self._befriend(name, self._service.list_friends(name))
                except NoHistoryError as error:
                    notice(f"{error} Only the friendship is stored.")
                advance(1)

    def _is_forgotten(self, account: str, user: str) -> bool:
        """Whether the account was a forgotten user's, or would bring back their name."""
        if account.casefold() in self._users:
            return False
        key = tombstones.hash_account(self._service.source, account)
        return key in self._known.tombstones["key"] or tombstones.is_forgotten(self._known, user)

    def _name_friend(self, account: str) -> None:
        """A user who has the friend's name already may be somebody else."""
        if account.casefold() not in self._users:
            user = account
            while user.casefold() in self._taken:
                user = f"{self._service.source}:{user}"
            if user != account:
                notice(f"There is a user {account!r} already, so that friend is {user!r}.")
            self._users[account.casefold()] = user
            self._taken[user.casefold()] = user
            self._advance(account, NOTHING, [])  # so that a private friend keeps this name

    def _befriend(self, account: str, names: list[str]) -> None:
        user = self._users[account.casefold()]
        friends = {self._users.get(name.casefold(), user) for name in names} - {user}
        self._friendships += ((user, friend) for friend in sorted(friends))

    def _add_history(self, account: str) -> None:
        before = self._pulled.get(account.casefold(), NOTHING)
        pages = fetch_history(self._service, account, before)
        first = next(pages)
        # A pull that goes on after an interruption makes two walks, and the total is of the first.
        total = first[0].total if before.oldest is None else None
        with task(f"Fetching {account}", total) as advance:
            for page, pulled in chain([first], pages):
                self._advance(account, pulled, page.rows)
                advance(len(page.rows))
                waiting = sum(map(len, self._listens.values()))
                if waiting >= _LISTENS_A_WRITE or monotonic() - self._written > _SECONDS_A_WRITE:
                    self.write()

    def _advance(self, account: str, pulled: Pulled, rows: list[Record]) -> None:
        self._listens[account.casefold()] += rows
        self._pulled[account.casefold()] = pulled

    def write(self) -> None:
        """Store what has been fetched, together with how far each account has got."""
        listens, friendships = self._listens, self._friendships
        self._listens, self._friendships = defaultdict(list), []
        if not (listens or friendships):
            return
        source, batch = self._service.source, Batch(read=len(friendships))
        batch.add(Batch(read=self._left_out.total(), skipped=self._left_out))
        self._left_out = Counter()
        for account, rows in listens.items():
            batch.add(check_listens(self._service, account, self._users[account], rows))
        progress = [(self._users[one], source, one, *self._pulled[one]) for one in listens]
        for name, values in (("friendships", friendships), ("pulls", progress)):
            frame = pl.DataFrame(values, table(name).schema, orient="row")
            batch.parts.append(Part(name, frame, self._service.title, source))
        self.reports.append(load(self._store, batch))
        self._written = monotonic()


def _is_name(text: str) -> bool:
    return 0 < len(text.strip()) <= limits.TEXT_CHARACTERS and text.isprintable()


def _report_matched(store: Store, owner: str, before: Listening) -> dict[str, dict[str, float]]:
    """Counted once all is stored, as any later write may bring their plays or a friend's."""

    def count(session: Session) -> pl.DataFrame:
        stored = Contents(session, [owner])
        return count_plays(stored, stored.listening, [owner])

    if (plays := store.read(count)).is_empty():
        return {}
    known = plays.filter(pl.col("others") | is_in("artist", before.artists["id"]))
    figures = known.height, plays.height, *summarise_plays(plays, owner)
    return {owner: dict(zip(MATCHED, figures, strict=True))}


def _sum_reports(reports: list[LoadReport], matched: dict[str, dict[str, float]]) -> LoadReport:
    return LoadReport(
        sum(report.read for report in reports),
        sum(report.stored for report in reports),
        dict(sum((Counter(report.skipped) for report in reports), Counter())),
        [row for report in reports for row in report.bad_rows],
        matched,
        private_removed=sum(report.private_removed for report in reports),
    )
