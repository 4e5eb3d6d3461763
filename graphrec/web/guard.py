"""Who may ask, how much and how often, and what browsers may do with the answers."""

import re
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphrec.errors import GraphrecError, NotMemberError
from graphrec.store.inbox import secrets
from graphrec.web.access import Access, is_loopback
from graphrec.web.failures import to_failure
from graphrec.web.rates import RateLimit, spend_or_refuse
from graphrec.web.site import Site

COOKIE = "graphrec_session"
UPLOADS = "/api/me/uploads"
LONGEST_URL = 16_000
LARGEST_BODY = 64 << 10
LARGER_BODIES = {"/1/submit-listens": 10_240_000, UPLOADS: 256 << 20}
REQUESTS_A_MEMBER = 2000, 10  # in so many seconds

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d*)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
# For players that run in a browser. No cookie counts under /1/, so a site gains nothing by it.
_OPEN_TO_ALL_SITES = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"*"),
]
_PREFLIGHT = {"access-control-allow-headers": "authorization, *", "access-control-max-age": "7200"}


class Guard:
    """ASGI middleware. All of /api is the operator's, but for /api/join and /api/me.

    The page's own files hold no data, and the routes under /1/ check their own tokens.
    """

    def __init__(self, app: ASGIApp, access: Access, site: Site) -> None:
        self.app, self._access, self._site = app, access, site
        self._local, self._public = is_loopback(access.host), urlsplit(access.url or "")
        self._rate = RateLimit(*REQUESTS_A_MEMBER)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse the request or pass it on, and add the security headers to the response."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *scope["answer_headers"]]
            await send(message)

        app, request = self.app, Request(scope)
        scope["answer_headers"] = [*_HEADERS]  # a route may add some, which a failure has too
        if scope["path"].lstrip("/").startswith("1/"):  # players join their addresses carelessly
            scope["path"] = re.sub("/+", "/", scope["path"]).rstrip("/") or "/"
            scope["answer_headers"] += _OPEN_TO_ALL_SITES
            if request.method == "OPTIONS":
                app = Response(status_code=204, headers=_PREFLIGHT)
        try:
            self._check_address(request)
            if scope["path"].startswith("/api/"):
                self._admit(request)
            elif self._access.read_only and scope["path"] == "/1/submit-listens":
                # Navidrome discards a listen after a 404, and tries again after this.
                raise HTTPException(503, "This server is read-only, and takes no listens for now.")
            receive = _limit_body(request, receive)
        except (HTTPException, GraphrecError) as error:
            app = to_failure(request, error)
        await app(scope, receive, send_guarded)

    def _check_address(self, request: Request) -> None:
        # A site that points its own name at 127.0.0.1 still sends that name.
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        name = host and (host[1] or host[2])
        if self._local and not (name and (is_loopback(name) or name == self._public.hostname)):
            raise HTTPException(
                400, "The Host header must be a loopback address, or that of `serve --url`."
            )
        if len(request.scope["raw_path"]) + len(request.scope["query_string"]) > LONGEST_URL:
            raise HTTPException(414, f"The URL is longer than {LONGEST_URL:,} bytes.")

    def _admit(self, request: Request) -> None:
        path = request.scope["path"]
        if request.method not in ("GET", "HEAD") and self._is_foreign(request):
            raise HTTPException(403, "A page of another site cannot write here.")
        if not (path == "/api/join" or f"{path}/".startswith("/api/me/")):
            self._admit_operator(request)
        elif self._access.read_only:
            raise HTTPException(404, "This server is read-only, and admits no members.")
        elif path != "/api/join":
            self._admit_member(request)

    def _is_foreign(self, request: Request) -> bool:
        if (origin := request.headers.get("origin")) is None:
            return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if origin.partition("://")[2].lower() == self._public.netloc:
            return f"{origin.lower()}/" != self._access.url
        return origin.partition("://")[2].lower() != request.headers.get("host", "").lower()

    def _admit_member(self, request: Request) -> None:
        # This may run on the event loop, as a read of the inbox waits for no writer.
        session = request.cookies.get(COOKIE)
        if not (user := session and secrets.find_owner(self._site.inbox, "session", session)):
            raise NotMemberError
        spend_or_refuse(self._rate, user, "requests")
        request.scope["member"] = user

    def _admit_operator(self, request: Request) -> None:
        if token := self._access.token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and compare_digest(
                given.strip().encode(), token.encode()
            ):
                return
            detail = "This server needs its token, as `Authorization: Bearer TOKEN`."
        # Behind a reverse proxy, everyone comes from loopback.
        elif request.scope["path"] != "/api/health" and (self._access.url or self._has_members()):
            detail = (
                "This server is for members. Its operator needs GRAPHREC_TOKEN set for `serve`."
            )
        else:
            return
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _has_members(self) -> bool:
        if self._access.demo:
            return False
        inbox = self._site.inbox
        return self._site.had_members or bool(inbox.exists() and inbox.read_fact("invited"))


def _limit_body(request: Request, receive: Receive) -> Receive:
    """Starlette's own limit would answer in plain text, and not say what it is."""
    most, size = LARGER_BODIES.get(request.scope["path"], LARGEST_BODY), 0

    def check(size: int) -> None:
        if size > most:
            raise HTTPException(413, f"The body is larger than {most:,} bytes.")

    async def receive_limited() -> Message:
        nonlocal size
        message = await receive()
        check(size := size + len(message.get("body", b"")))
        return message

    check(int(request.headers.get("content-length", 0)))
    return receive_limited
