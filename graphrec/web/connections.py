"""Limits on connections, so that slow or silent clients cannot keep others out.

Uvicorn times only the pause after an answer, and its own cap on connections turns newcomers away
for as long as the silent ones stay.
"""

import asyncio
import os

from uvicorn.protocols.http.h11_impl import H11Protocol

from graphrec.web.guard import UPLOADS

SECONDS_FOR_A_CLIENT = 10.0
MOST_CONNECTIONS = 512
SLOWEST_UPLOAD = 10_000  # bytes a second


def most_connections() -> int:
    """Half of the files that the process may open are left for the store and for new arrivals."""
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return min(MOST_CONNECTIONS, files // 2) if files > 0 else MOST_CONNECTIONS


class BoundedProtocol(H11Protocol):
    """HTTP/1.1 with a clock that runs whenever it is the client's turn to send or to read.

    Only a whole request stops it, so a drip of bytes gains nothing. A member's upload gets more
    time for as long as it keeps up a rate.
    """

    _clock: asyncio.TimerHandle | None = None
    _received = 0  # bytes since the clock was set

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_clock()
        if len(self.connections) > most_connections():
            ours = (each for each in self.connections if isinstance(each, BoundedProtocol))
            deadlines = {each: each._clock.when() for each in ours if each._clock}
            min(deadlines, key=deadlines.__getitem__)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_clock()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._received += len(data)
        self._set_clock()

    def on_response_complete(self) -> None:
        """It is the client's turn again."""
        super().on_response_complete()
        self._set_clock()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._set_clock()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._set_clock()

    def _set_clock(self) -> None:
        request = self.cycle
        our_turn = request and not (request.more_body or request.response_complete)
        if our_turn and not self.flow.write_paused:
            self._stop_clock()
        elif not self._clock:
            self._clock, self._received = self.loop.call_later(SECONDS_FOR_A_CLIENT, self._ring), 0

    def _ring(self) -> None:
        request = self.cycle
        is_upload = request and request.more_body and not request.response_complete
        is_upload = is_upload and request.scope["path"] == UPLOADS and "member" in request.scope
        # While reading is paused, it is we who are slow.
        keeps_up = self._received >= SLOWEST_UPLOAD * SECONDS_FOR_A_CLIENT or self.flow.read_paused
        if is_upload and keeps_up:
            self._stop_clock()
            self._set_clock()
        else:
            self._drop()

    def _stop_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
            self._clock = None

    def _drop(self) -> None:
        self.connections.discard(self)  # at once, so that the next arrival drops no one needlessly
        self.transport.abort()  # `close` would wait for the client to read what is left
