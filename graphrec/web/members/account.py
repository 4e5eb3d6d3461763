"""The routes for joining, a member's settings and secrets, and leaving."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import Field

from graphrec.data.addresses import format_invitation
from graphrec.data.events import Sharing
from graphrec.results import Invitation
from graphrec.store.inbox import members, secrets
from graphrec.web.guard import COOKIE
from graphrec.web.members.requests import Body, Member
from graphrec.web.rates import RateLimit
from graphrec.web.site import Site

WRONG_CODES = 10, 60  # from one address, in so many seconds


class Code(Body):
    """An invitation."""

    code: str = Field(max_length=200)


class Choices(Body):
    """What is left out stays as it is."""

    sharing: Sharing = "friends"
    beta: float = Field(0, ge=0, lt=1)
    discover: float = Field(0, ge=0, le=1)


class Farewell(Body):
    """Leaving cannot be undone, so it is said in so many words."""

    confirm: Literal["delete me"]


@dataclass(frozen=True)
class Account:
    """A member's name and settings."""

    user: str
    sharing: Sharing
    beta: float
    discover: float
    has_token: bool
    url: str  # the server's, for a player
    demo: bool  # whether the member and all else are generated


def add_account(app: FastAPI, site: Site) -> None:
    """Add these routes to the app. None of them needs the graph."""
    inbox, guesses = site.inbox, RateLimit(*WRONG_CODES)
    cookie = {
        "httponly": True,
        "samesite": "strict",
        "secure": (site.url or "").startswith("https:"),
    }

    def describe(user: str, request: Request) -> Account:
        has_token = user in secrets.list_owners(inbox, "token")
        settings = members.read_settings(inbox, user)
        return Account(user, *settings, has_token, site.format_url(request), site.demo)

    def sign_out(response: Response) -> Response:
        response.delete_cookie(COOKIE, **cookie)  # type: ignore[arg-type]
        return response

    @app.post("/api/join", response_model=Account)
    async def join(request: Request, body: Code) -> Response:
        """Spend an invitation, and get the session cookie."""
        caller = request.client and request.client.host
        if not guesses.count_left(caller):
            detail = "That is {} wrong codes in {} seconds. Wait, and try again."
            wait = {"Retry-After": str(guesses.seconds_left)}
            raise HTTPException(429, detail.format(*WRONG_CODES), wait)
        # A wrong one is counted with no wait, or many sent at once would all pass the limit.
        is_known = secrets.find_owner(inbox, "code", body.code)
        spend = partial(secrets.spend_code, inbox, body.code)
        if not (is_known and (spent := await site.writers.run(spend))):
            guesses.spend(caller)
            raise HTTPException(
                403, "This invitation is unknown, used or expired. Ask for another."
            )
        user, session = spent
        response = await site.write(lambda: describe(user, request))
        response.set_cookie(COOKIE, session, secrets.SECONDS["session"], **cookie)  # type: ignore[arg-type]
        return response

    @app.get("/api/me", response_model=Account)
    async def me(request: Request, user: Member) -> Response:
        """Who is signed in, and their settings."""
        return await site.answer(lambda: describe(user, request))

    @app.post("/api/me/settings", response_model=Account)
    async def change_settings(request: Request, user: Member, body: Choices) -> Response:
        """Choose whom to share with, or remember the sliders."""

        def change() -> Account:
            members.change_settings(inbox, user, body.model_dump(exclude_unset=True))
            return describe(user, request)

        return await site.write(change)

    @app.post("/api/me/token", response_model=dict[str, str])
    async def renew_token(user: Member) -> Response:
        """A new scrobbling token, which ends the old one."""
        return await site.write(lambda: {"token": secrets.issue(inbox, "token", user)})

    @app.post("/api/me/invitation", response_model=Invitation)
    async def invite_device(request: Request, user: Member) -> Response:
        """A link that signs in another device of the same member."""

        def issue() -> Invitation:
            code = secrets.issue(inbox, "code", user)
            return Invitation(format_invitation(site.format_url(request), code), code)

        return await site.write(issue)

    @app.post("/api/me/sign-out", response_model=None)
    async def end_session(request: Request, user: Member, everywhere: bool = False) -> Response:
        """End this session or, with `everywhere`, all of the member's and any open invitation."""

        def end() -> None:
            secrets.revoke(inbox, request.cookies[COOKIE])
            if everywhere:
                secrets.revoke_all(inbox, "session", user)
                secrets.revoke_all(inbox, "code", user)

        return sign_out(await site.write(end))

    @app.post("/api/me/leave", response_model=None)
    async def leave(user: Member, body: Farewell) -> Response:
        """Delete the member. They are in no answer from now on, and soon in no file."""
        return sign_out(await site.write(lambda: members.depart(inbox, user)))
