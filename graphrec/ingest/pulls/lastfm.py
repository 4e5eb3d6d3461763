"""Last.fm's API."""

import logging
import os
from collections.abc import Iterator
from itertools import count, islice
from typing import Any
from urllib.parse import quote_plus

from graphrec.data.json_values import dig
from graphrec.errors import ServiceError, SettingError
from graphrec.ingest.pulls.service import (
    MOST_FRIENDS,
    NoHistoryError,
    Page,
    PassingError,
    Service,
    as_list,
    as_number,
)
from graphrec.ingest.readers.lastfm import pick_scrobble

KEY = "LASTFM_API_KEY"
_PAGE = 200
_NOT_FOUND, _PRIVATE, _BAD_KEY, _PASSING = "6", "17", ("10", "26"), ("8", "11", "16", "29")


class LastFm(Service):
    """Needs an API key in the environment."""

    source, title, home = "lastfm", "Last.fm", "https://ws.audioscrobbler.com"
    version, interval = "2.0", 0.21

    def __init__(self) -> None:
        self._key = os.environ.get(KEY, "").strip()
        if not self._key:
            raise SettingError(
                f"Set {KEY} to your Last.fm API key. Get one at "
                "https://www.last.fm/api/account/create."
            )
        super().__init__()
        # httpx logs each address, and the key is part of it.
        logging.getLogger("httpx").addFilter(self._lacks_key)

    def close(self) -> None:
        super().close()
        logging.getLogger("httpx").removeFilter(self._lacks_key)

    def _lacks_key(self, record: logging.LogRecord) -> bool:
        return f"api_key={quote_plus(self._key)}" not in record.getMessage()

    def walk_back(self, account: str, before: int) -> Iterator[Page]:
        return self._read_scrobbles(account, {"to": before})

    def poll(self, account: str, after: int, now: int) -> Iterator[Page]:
        return self._read_scrobbles(account, {"from": after, "to": now})

    def list_friends(self, account: str) -> list[str]:
        pages = self._read_pages("user.getFriends", account, "friends", {})
        names = (dig(friend, "name") for page in pages for friend in as_list(dig(page, "user")))
        try:
            return [name for name in islice(names, MOST_FRIENDS + 1) if isinstance(name, str)]
        except NoHistoryError:  # also the answer for someone with no friends
            return []

    def _read_scrobbles(self, account: str, bounds: dict[str, int]) -> Iterator[Page]:
        """With `to` fixed, new scrobbles do not shift the pages."""
        for page in self._read_pages("user.getRecentTracks", account, "recenttracks", bounds):
            rows = map(pick_scrobble, filter(_is_dated, as_list(dig(page, "track"))))
            played = [row for row in rows if not row["skip"]]
            times = [as_number(row["time"]) or 0 for row in played]
            yield Page(played, times, as_number(dig(page, "@attr", "total")))

    def _read_pages(
        self, method: str, account: str, key: str, bounds: dict[str, int]
    ) -> Iterator[Any]:
        asked = {"method": method, "user": account, "api_key": self._key, "format": "json"}
        for number in count(1):
            page = self._get("", asked | bounds | {"limit": _PAGE, "page": number}, account, key)
            yield page
            if number >= (as_number(dig(page, "@attr", "totalPages")) or 0):
                return

    def _check(self, status: int, body: Any, account: str) -> None:
        if not (code := dig(body, "error")):
            if status == 400:
                raise PassingError("Last.fm failed, and gave no reason.")
            return
        if code == _NOT_FOUND:
            raise NoHistoryError(f"Last.fm has no user {account!r}.")
        if code == _PRIVATE:
            raise NoHistoryError(f"{account!r} keeps their listening private on Last.fm.")
        if code in _BAD_KEY:
            raise ServiceError(f"Last.fm refuses the key in {KEY} (error {code}).")
        words = str(dig(body, "message")).replace(self._key, "…").rstrip(".")
        kind = PassingError if code in _PASSING else ServiceError
        raise kind(f"Last.fm answered with error {code!s:.10}: {words:.200}.")


def _is_dated(track: Any) -> bool:
    """The track that is playing now has no date."""
    return dig(track, "date", "uts") is not None
