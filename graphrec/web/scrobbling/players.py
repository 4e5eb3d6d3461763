"""Whose player is asking, how often it may, and how much it may leave waiting."""

import time
from typing import Any

from fastapi import HTTPException, Request

from graphrec.data.events import Kind
from graphrec.store.inbox import secrets
from graphrec.store.inbox.events import add_event, count_waiting
from graphrec.web.guard import REQUESTS_A_MEMBER
from graphrec.web.rates import RateLimit
from graphrec.web.scrobbling.playing import NowPlaying
from graphrec.web.site import Site

SUBMISSIONS = 30_000, 10  # by one member, in so many seconds
MOST_WAITING = 500_000  # of one member's listens and edits

OK = {"status": "ok"}


def read_token(request: Request) -> str:
    """The second word of the Authorization header. Players spell the first in several ways."""
    return "".join(request.headers.get("authorization", "").split()[1:2])


def simplify_name(name: str) -> str:
    """Equal for a member's name in any case, and as the guard leaves it in a path."""
    return "/".join(filter(None, name.casefold().split("/")))


class Players:
    """The tokens and limits of one server's routes under /1/."""

    def __init__(self, site: Site) -> None:
        self.site, self.playing = site, NowPlaying()
        self._requests, self._submissions = RateLimit(*REQUESTS_A_MEMBER), RateLimit(*SUBMISSIONS)
        self._room: dict[str, int] = {}

    def identify(self, request: Request, token: str, submits: bool = False) -> str | None:
        """The token's member, if any. The request counts for them, or else for its address."""
        user = secrets.find_owner(self.site.inbox, "token", token) if token else None
        rate = self._submissions if user and submits else self._requests
        caller = user or (request.client and request.client.host,)
        allowed, wait = rate.spend(caller), rate.seconds_left
        # Starlette would put them in lower case, which Jellyfin does not find.
        request.scope["answer_headers"] += [
            (b"X-RateLimit-Limit", b"%d" % rate.most),
            (b"X-RateLimit-Remaining", b"%d" % rate.count_left(caller)),
            (b"X-RateLimit-Reset-In", b"%d" % wait),
            (b"X-RateLimit-Reset", b"%d" % (time.time() + wait)),
        ]
        if not allowed:
            detail = f"That is more than {rate.most:,} requests in {rate.seconds} seconds."
            # After a 429, Navidrome discards the listen.
            raise HTTPException(503 if submits else 429, detail, {"Retry-After": str(wait)})
        return user

    def admit(self, request: Request, submits: bool = False) -> str:
        """The member whose token the request bears."""
        if user := self.identify(request, read_token(request), submits):
            return user
        detail = "This needs a member's scrobbling token, as `Authorization: Token TOKEN`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Token"})

    def admit_owner(self, request: Request, name: str) -> str:
        """The same, if they have this name. Whether anybody else has it, nobody learns."""
        if simplify_name(user := self.admit(request)) != simplify_name(name):
            raise HTTPException(404, "A token opens only the data of its own member.")
        return user

    def keep(self, user: str, kind: Kind, body: dict[str, Any]) -> None:
        """`add_event`, unless too much of the member's waits already. For `Site.writers`."""
        size = len(body["listens"]) if kind == "listens" else 1
        # Counting takes longer as the backlog grows, so it is done only when the room runs out.
        if self._room.get(user, 0) < size:
            self._room[user] = MOST_WAITING - count_waiting(self.site.inbox, user)
        if self._room[user] < size:
            detail = f"At most {MOST_WAITING:,} of your listens can wait. Try again in a minute."
            raise HTTPException(503, detail, {"Retry-After": "60"})
        add_event(self.site.inbox, user, kind, body)
        self._room[user] -= size
