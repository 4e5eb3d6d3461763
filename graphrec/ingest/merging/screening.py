"""Leave out of a load what was forgotten, ended or deleted since its files were made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

import polars as pl

from graphrec.data.tables import Listening, table
from graphrec.ingest.merging import deletions, reasons, tombstones
from graphrec.ingest.merging.edits import without_user
from graphrec.ingest.merging.frames import anti_join, distinct, ids, is_in, stack
from graphrec.ingest.merging.tombstones import hash_account, hash_friendship, hash_id, hash_user
from graphrec.ingest.readers.batch import Part

_UNCOUNTED = ("pulls", "private_spans")  # they are no rows of a file


class Screen:
    """Holds one load to the graph's tombstones and to those that its backups bring."""

    def __init__(self, graph: Listening, skipped: Counter[str]) -> None:
        self._graph, self._skipped = graph, skipped
        self._keys = set(graph.tombstones["key"])
        self._forgotten: set[str] = set()

    def filter_backups(self, backups: Sequence[Listening]) -> list[Listening]:
        """The backups without such rows, nor any tombstone of what the graph holds."""
        backups = list(map(self._spare_what_is_held, backups))
        self._keys.update(key for backup in backups for key in backup.tombstones["key"])
        deleted = stack([side.deletions for side in (self._graph, *backups)])
        kept = []
        for backup in backups:
            present = self._drop_users(backup)
            befriended = present.replace(friendships=self._drop_ended(present.friendships))
            kept.append(deletions.without_deleted(befriended, deleted))
            for reason, before, after in (
                (reasons.FORGOTTEN, backup, present),
                (reasons.DELETED, befriended, kept[-1]),
            ):
                self._skipped[reason] += max(before.count_rows() - after.count_rows(), 0)
        return kept

    def filter_users(self, parts: Sequence[Part], prefix: str | None) -> list[Part]:
        """The parts, which have the graph's ids, without the rows that name a forgotten user."""
        if not self._keys:
            return list(parts)
        held, kept = set(self._graph.users["id"]), []
        for part in parts:
            rows, columns = part.rows, _list_people_columns(part)
            gone = {
                user
                for user in set(distinct(rows[name] for name in columns).drop_nulls()) - held
                if hash_user(user) in self._keys
                or hash_account(part.source, user.removeprefix(prefix or "")) in self._keys
            }
            for name in columns if gone else ():
                rows = rows.filter(~is_in(name, ids(gone)))
            if part.table not in _UNCOUNTED:
                self._skipped[reasons.FORGOTTEN] += part.rows.height - rows.height
            self._forgotten |= gone
            kept += [replace(part, rows=rows)] * bool(rows.height)
        return kept

    def filter_friendships(self, parts: Sequence[Part]) -> list[Part]:
        """The parts without the friendships that were ended."""
        return [
            replace(part, rows=self._drop_ended(part.rows)) if part.table == "friendships" else part
            for part in parts
        ]

    def refuse_nothing_left(self, parts: Sequence[Part], backups: Sequence[Listening]) -> None:
        """Raise `InputError` if all that the load said of anybody was of forgotten users."""
        is_left = any(map(_list_people_columns, parts)) or any(b.users.height for b in backups)
        if self._forgotten and not is_left:
            tombstones.refuse(min(self._forgotten))

    def _spare_what_is_held(self, backup: Listening) -> Listening:
        graph = self._graph
        if backup.tombstones.height:
            held = [*map(hash_id, graph.users["id"]), *_hash_pairs(graph.friendships)]
            rows = anti_join(backup.tombstones, table("tombstones", {"owner": held}), ["owner"])
            accounts = starmap(hash_account, graph.pulls.select("service", "account").rows())
            backup = backup.replace(tombstones=rows.filter(~pl.col("key").is_in(list(accounts))))
        if backup.deletions.height:
            backup = backup.replace(deletions=deletions.select_absent(backup.deletions, graph))
        return backup

    def _drop_users(self, backup: Listening) -> Listening:
        if not self._keys:
            return backup
        accounts = backup.pulls.select("user", "service", "account").rows()
        listeners = backup.users.drop_nulls("origin")  # one of a dump may since have proved a twin
        accounts += listeners.select(user="id", service="origin", account="id").rows()
        gone = {user for user in backup.users["id"] if hash_id(user) in self._keys}
        gone |= {user for user, *account in accounts if hash_account(*account) in self._keys}
        for user in sorted(gone.difference(self._graph.users["id"])):
            backup = without_user(backup, user)
            self._forgotten.add(user)
        return backup

    def _drop_ended(self, friendships: pl.DataFrame) -> pl.DataFrame:
        if not self._keys:
            return friendships
        ended = pl.Series([key in self._keys for key in _hash_pairs(friendships)], dtype=pl.Boolean)
        self._skipped[reasons.ENDED] += int(ended.sum())
        return friendships.filter(~ended)


def _hash_pairs(friendships: pl.DataFrame) -> list[str]:
    return list(starmap(hash_friendship, friendships.select("user", "friend").iter_rows()))


def _list_people_columns(part: Part) -> list[str]:
    return [name for name in ("user", "friend") if name in part.rows]
