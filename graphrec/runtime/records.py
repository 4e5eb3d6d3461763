"""Small notes that outlast a command. They sharpen checks, and nothing fails without them."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path


def read_record(key: str) -> str:
    """The text that was kept under a key, or an empty one."""
    with suppress(OSError, UnicodeError):
        return _locate(key).read_text("ascii")
    return ""


def write_record(key: str, text: str) -> None:
    """Keep a text under a key, unless the user's home is read-only."""
    with suppress(OSError):
        _locate(key).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _locate(key).write_text(text, "ascii")


def _locate(key: str) -> Path:
    return user_state_path("graphrec", False) / "records" / sha256(ascii(key).encode()).hexdigest()
