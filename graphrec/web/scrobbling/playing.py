"""What members are playing now. It is kept in memory alone."""

import time

from graphrec.data.json_values import Record

SECONDS_IF_UNKNOWN = 600
MOST_SECONDS = 7200


class NowPlaying:
    """By token, so that a track goes when its member does. For the event loop's thread alone."""

    def __init__(self) -> None:
        self._tracks: dict[str, tuple[float, Record]] = {}

    def start(self, token: str, listen: Record) -> None:
        """Keep a listen's cells until the track is over."""
        seconds = min(listen.get("seconds", SECONDS_IF_UNKNOWN), MOST_SECONDS)
        self._drop_finished()
        self._tracks[token] = time.monotonic() + seconds, listen

    def find(self, token: str) -> Record | None:
        """The cells of what this token's player is playing."""
        self._drop_finished()
        return self._tracks[token][1] if token in self._tracks else None

    def _drop_finished(self) -> None:
        now = time.monotonic()
        self._tracks = {token: kept for token, kept in self._tracks.items() if kept[0] > now}
