"""What both services share: patient requests, and the shape of a history."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from time import monotonic, sleep
from typing import Any, ClassVar, NamedTuple

import httpx

import graphrec
from graphrec.data.json_values import Record
from graphrec.errors import ServiceError
from graphrec.runtime.progress import notice

MOST_FRIENDS = 2000
_TRIES = 6
_LONGEST_WAIT = 600  # seconds
_LONGEST_ANSWER = 50_000_000  # bytes; a page of 1,000 listens has 1 or 2 million


class NoHistoryError(ServiceError):
    """The account does not exist, or keeps its history private."""


class PassingError(ServiceError):
    """The same request may succeed later."""


class Page(NamedTuple):
    """Listens as rows for the readers' checks, with their times."""

    rows: list[Record]
    times: list[int]
    total: int | None = None  # of the whole walk, if the service tells


class Service(ABC):
    """One service's API. Its methods raise `ServiceError`."""

    source: ClassVar[str]
    title: ClassVar[str]
    home: ClassVar[str]
    version: ClassVar[str]  # the first step of every path
    interval: ClassVar[float] = 0  # the fewest seconds between two requests

    def __init__(self, headers: Mapping[str, str] | None = None) -> None:
        self._setting = f"GRAPHREC_{self.source.upper()}_URL"
        root = os.environ.get(self._setting, "").strip() or self.home
        self._url = f"{root.rstrip('/').removesuffix(f'/{self.version}')}/{self.version}/"
        agent = {"User-Agent": f"graphrec/{graphrec.__version__}"}
        self._client = httpx.Client(headers={**agent, **(headers or {})}, timeout=60)
        self._ready = 0.0  # when the next request may go

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    @abstractmethod
    def walk_back(self, account: str, before: int) -> Iterator[Page]:
        """The listens before a time, the newest first."""

    @abstractmethod
    def poll(self, account: str, after: int, now: int) -> Iterator[Page]:
        """The listens after a time, in any order."""

    @abstractmethod
    def list_friends(self, account: str) -> list[str]:
        """The accounts that both follow this one and are followed by it."""

    @abstractmethod
    def _check(self, status: int, body: Any, account: str) -> None:
        """Raise the error that an answer stands for, if it is one of this service's own."""

    def _get(self, path: str, parameters: Mapping[str, Any], account: str, key: str) -> Any:
        """The value under `key` in the answer. Passing faults are tried again, ever more slowly."""
        for attempt in range(_TRIES):
            if (wait := self._ready - monotonic()) > _LONGEST_WAIT:
                raise ServiceError(f"{self.title} asks us to wait {wait / 60:,.0f} minutes.")
            sleep(max(wait, 0))
            try:
                return self._request(path, parameters, account, key)
            except PassingError as error:
                fault = error
                self._ready = max(self._ready, monotonic() + 2**attempt)
                if not attempt:
                    notice(f"{error} Trying again.")
        raise ServiceError(f"{fault} That was the last of {_TRIES} tries.")

    def _request(self, path: str, parameters: Mapping[str, Any], account: str, key: str) -> Any:
        self._ready, data = monotonic() + self.interval, bytearray()
        try:
            with self._client.stream("GET", self._url + path, params=parameters) as answer:
                for block in answer.iter_bytes():
                    data += block
                    if len(data) > _LONGEST_ANSWER:
                        raise ServiceError(f"{self.title} sent an answer past the limit of 50 MB.")
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ServiceError(f"{self._setting} must be an http or https address.") from None
        except httpx.HTTPError as error:
            raise PassingError(f"{self.title} cannot be reached ({error}).") from None
        self._ready = max(self._ready, monotonic() + _read_pause(answer))
        try:
            body = json.loads(data, parse_int=str, parse_float=str)  # as the readers take them
        except (ValueError, RecursionError):
            body = None
        status = answer.status_code
        self._check(status, body, account)
        if status == 200 and isinstance(body, dict) and isinstance(body.get(key), dict | list):
            return body[key]
        kind = PassingError if status in (200, 429) or status >= 500 else ServiceError
        what = f"no {key!r}" if status == 200 else f"status {status}"
        raise kind(f"{self.title} answered with {what}.")


def as_number(text: Any) -> int | None:
    """The whole part of a number in an answer, or None if it is something else."""
    whole = text.partition(".")[0] if isinstance(text, str) else ""
    return int(whole) if whole.isdecimal() and len(whole) < 16 else None


def as_list(value: Any) -> list[Any]:
    """A lone record may stand in place of a list."""
    return value if isinstance(value, list) else [value] if value else []


def _read_pause(answer: httpx.Response) -> int:
    """The seconds that an answer asks us to wait."""
    headers = answer.headers
    is_spent = answer.status_code == 429 or headers.get("X-RateLimit-Remaining") == "0"
    reset = as_number(headers.get("X-RateLimit-Reset-In")) if is_spent else None
    # The seconds until the reset are rounded down.
    return reset + 1 if reset is not None else as_number(headers.get("Retry-After")) or 0
