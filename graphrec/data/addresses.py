"""The address at which members reach a server."""

import re

from graphrec.errors import SettingError

DEFAULT_PORT = 8000
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}/"

_URL = re.compile(r"(https?)://(\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::(\d{1,5}))?/*")


def normalise_public_url(text: str) -> str:
    """As a browser writes the origin, with a final slash."""
    if not (parts := _URL.fullmatch(text.strip().lower())) or int(parts[3] or 0) > 65535:
        raise SettingError(
            "--url must look like https://music.example.org, in ASCII and with no path: some "
            "players drop one."
        )
    scheme, host, port = parts.groups()
    usual = port in (None, "443" if scheme == "https" else "80")
    return f"{scheme}://{host}{'' if usual else f':{port}'}/"


def format_invitation(url: str, code: str) -> str:
    """A browser sends no fragment, so neither a proxy's log nor a link preview sees the code."""
    return f"{url}me#code={code}"
