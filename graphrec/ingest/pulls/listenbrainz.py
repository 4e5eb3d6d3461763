"""ListenBrainz's API."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from graphrec.data.json_values import dig
from graphrec.data.scrobbles import pick_listen
from graphrec.errors import ServiceError, SettingError
from graphrec.ingest.pulls.service import NoHistoryError, Page, Service, as_list, as_number
from graphrec.runtime.progress import notice

TOKEN = "LISTENBRAINZ_TOKEN"
_PAGE = 1000


class ListenBrainz(Service):
    """Listens are public. A token in the environment is sent along."""

    source, title, home = "listenbrainz", "ListenBrainz", "https://api.listenbrainz.org"
    version = "1"

    def __init__(self) -> None:
        token = os.environ.get(TOKEN, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise SettingError(f"{TOKEN} holds characters that no token has.")
        super().__init__({"Authorization": f"Token {token}"} if token else None)

    def walk_back(self, account: str, before: int) -> Iterator[Page]:
        return self._walk(account, "max_ts", before, -1)

    def poll(self, account: str, after: int, now: int) -> Iterator[Page]:
        return self._walk(account, "min_ts", after, 1)

    def list_friends(self, account: str) -> list[str]:
        following, followers = (
            {name for name in self._get_of(account, side, {}, side) if isinstance(name, str)}
            for side in ("following", "followers")
        )
        return sorted(following & followers)

    def _walk(self, account: str, bound: str, time: int, step: int) -> Iterator[Page]:
        """Bounds are exclusive, and a page may end within a second. That one is asked again."""
        seen: list[Any] = []
        while True:
            payload = self._get_of(account, "listens", {"count": _PAGE, bound: time}, "payload")
            timed = [
                (at, listen)
                for listen in as_list(dig(payload, "listens"))
                if (at := as_number(dig(listen, "listened_at"))) and (at - time) * step > 0
            ]
            if not timed:
                return
            edge = step * max(step * at for at, _ in timed)
            new = [(at, one) for at, one in timed if at != time + step or one not in seen]
            if new:
                yield Page([pick_listen(one) for _, one in new], [at for at, _ in new])
            elif len(timed) < _PAGE:
                return
            if edge == time + step and len(timed) == _PAGE:
                notice(
                    f"{account!r} has {_PAGE:,} listens or more in one second. "
                    "ListenBrainz gives no more than that of them."
                )
            seen = [listen for at, listen in timed if at == edge]
            time = edge if edge == time + step else edge - step

    def _get_of(self, account: str, route: str, parameters: dict[str, int], key: str) -> Any:
        name = quote(account, safe="").replace(".", "%2E")
        return self._get(f"user/{name}/{route}", parameters, account, key)

    def _check(self, status: int, body: Any, account: str) -> None:
        if status == 404 and dig(body, "error"):
            raise NoHistoryError(f"ListenBrainz has no user {account!r}.")
        if status == 401:
            raise ServiceError(
                f"ListenBrainz asks for a valid token. Set {TOKEN} to the one in your settings."
            )
