"""Who may ask, and what browsers may do with the answers."""

import re
from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import ip_address

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphrec.errors import SettingError
from graphrec.web.failures import failure

SHORTEST_TOKEN = 16
LONGEST_URL = 16_000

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


def is_loopback(host: str) -> bool:
    """Whether a host name or address can be reached from this machine only."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    """The address to listen on, and the token that callers must show."""

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None:
            if not is_loopback(self.host):
                raise SettingError(
                    f"Other machines could read every listener's data at {self.host!r}, so it "
                    f"needs a token. Set GRAPHREC_TOKEN to {SHORTEST_TOKEN} or more random letters."
                )
        elif not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", self.token):
            raise SettingError(
                f"GRAPHREC_TOKEN needs {SHORTEST_TOKEN} or more ASCII characters, and no spaces."
            )


class Guard:
    """ASGI middleware. The page's own files hold no data, and need no token."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self._local = is_loopback(access.host)
        self._token = access.token.encode() if access.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse the request or pass it on, and add the security headers to the response."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        # A site that points its own name at 127.0.0.1 still sends that name.
        if self._local and not _names_loopback(headers.get(b"host", b"")):
            return failure(400, "The Host header must be localhost or a loopback address.")
        if len(scope["raw_path"]) + len(scope["query_string"]) > LONGEST_URL:
            return failure(414, f"The URL is longer than {LONGEST_URL:,} bytes.")
        if self._token and scope["path"].startswith("/api/"):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not compare_digest(token.strip(), self._token):
                detail = "This server needs its token, as `Authorization: Bearer TOKEN`."
                return failure(401, detail, {"WWW-Authenticate": "Bearer"})
        return None


def _names_loopback(header: bytes) -> bool:
    host = _HOST.fullmatch(header.decode("latin-1").lower())
    return host is not None and is_loopback(host[1] or host[2])
