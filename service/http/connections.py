"""Bounds what a connection can hold, in bytes and in time, before any route or key is looked at.

Uvicorn limits neither a request's headers nor the time that they, a body or a reply may take.
"""

import asyncio
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from everlearn.core.priority import note_arrival
from everlearn.core.settings import Limits
from service.http.problems import problem
from service.http.refusals import Refusals
from service.metrics import REQUESTS

_MAX_HEADERS = 200
_MAX_PIPELINED = 16
_SLOWEST_BYTES_A_SECOND = 1_024
_CHECKS_IN_A_STALL = 4


class Connections:
    """What a server's connections share. Both records are in order of age."""

    def __init__(self, limits: Limits, refusals: Refusals) -> None:
        self.limits, self.refusals = limits, refusals
        self.idle: dict[BoundedProtocol, None] = {}  # with no request being answered
        self.unread: dict[BoundedProtocol, int] = {}  # the bytes of a reply that its client has not taken

    def protocol(self) -> type[HttpToolsProtocol]:
        """Makes the class to give uvicorn as `http`."""
        return type("Protocol", (BoundedProtocol,), {"shared": self})


class _Refusal(Exception):
    """Stops the parser, from one of its callbacks."""


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's HTTP/1.1, with limits. Past one, it answers with the limit's name, and closes."""

    shared: Connections

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._limits = limits = self.shared.limits
        self._room = limits.max_header_bytes  # until the next byte of a body, or the message's end
        self._awaited: str | None = None  # the part of a request that has begun to arrive
        self._due: float | None = time.monotonic() + limits.max_stall_seconds
        self._answering: RequestResponseCycle | None = None
        self._unsent, self._sent_at = 0, time.monotonic()
        self._is_ended = False
        self._unstarted: tuple[RequestResponseCycle, Any] | None = None
        self._is_parsing = False
        self._timer = self._next_check()
        self.shared.idle[self] = None
        if len(self.connections) > limits.max_connections:
            # Silent connections must not keep a caller out, so this one goes only if no other is idle.
            next(iter(self.shared.idle))._make_room(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._leave()
        if self._answering and not self._answering.response_complete:  # uvicorn tells only the last in line
            self._answering.disconnected = True
            self._answering.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        note_arrival()
        at = 0
        while at < len(data) and not self._is_ended:
            piece = data[at : at + self._room]  # so that the parser never gathers more than is allowed
            at += len(piece)
            self._room -= len(piece)
            self._is_parsing = True
            super().data_received(piece)
            self._is_parsing = False
            if self._unstarted:
                self._start_unless_refused(*self._unstarted)
            if self._room <= 0:
                self._refuse(431, f"the headers have more bytes than {self._limits.cite('max_header_bytes')}")

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= _MAX_PIPELINED:
            self._refuse(429, f"more than {_MAX_PIPELINED} requests wait on one connection")
            raise _Refusal
        super().on_message_begin()
        self._expect("the headers")

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= _MAX_HEADERS:
            self._refuse(431, f"the request has more than {_MAX_HEADERS} headers")
            raise _Refusal
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._room = self._limits.max_header_bytes
        self._expect("the body")
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = self._limits.max_header_bytes
        if self._due and not self.cycle.response_complete:  # a refused body earns no more time
            earned = self._due + len(body) / _SLOWEST_BYTES_A_SECOND
            self._due = min(earned, time.monotonic() + self._limits.max_stall_seconds)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._room, self._awaited = self._limits.max_header_bytes, None
        self._due = time.monotonic() + self.timeout_keep_alive if self in self.shared.idle else None
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and not self._is_ended:
            self.shared.idle[self] = None
            # Uvicorn's own timer is cancelled by any byte, even one that starts no request.
            self._due = self._due or time.monotonic() + self.timeout_keep_alive
        super().on_response_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        self.shared.idle.pop(self, None)
        if self._is_parsing and self.shared.refusals.are_recent:
            self._unstarted = cycle, app  # until the bytes that came with its headers are parsed
        else:
            super()._start_asgi_task(cycle, app)

    def _start_unless_refused(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._unstarted = None
        is_plain = cycle.keep_alive and not (cycle.more_body or self.pipeline or self.flow.write_paused)
        reply = (
            is_plain and not self._is_ended and self.shared.refusals.repeated(cycle.scope, bytes(cycle.body))
        )
        if reply:
            self.transport.write(reply)
            cycle.response_started = cycle.response_complete = True
            self.on_response_complete()
        else:
            super()._start_asgi_task(cycle, app)

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "the request is not valid HTTP")

    def pause_writing(self) -> None:
        super().pause_writing()
        unread = self.shared.unread
        unread[self] = self.transport.get_write_buffer_size()
        while len(unread) > 1 and sum(unread.values()) > self._limits.max_buffered_bytes:
            next(iter(unread))._abort()

    def resume_writing(self) -> None:
        self.shared.unread.pop(self, None)
        super().resume_writing()

    def _expect(self, part: str) -> None:
        self._awaited, self._due = part, time.monotonic() + self._limits.max_stall_seconds

    def _next_check(self) -> asyncio.TimerHandle:
        return self.loop.call_later(self._limits.max_stall_seconds / _CHECKS_IN_A_STALL, self._check)

    def _check(self) -> None:
        self._timer = self._next_check()
        now, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        stall = self._limits.max_stall_seconds
        if not unsent or not 0 <= self._unsent - unsent < _SLOWEST_BYTES_A_SECOND * stall:
            self._unsent, self._sent_at = unsent, now
        if now - self._sent_at > stall:
            self._abort()
        elif self._awaited and self._is_held_back():
            self._expect(self._awaited)
        elif self._due and now > self._due and self._awaited:
            self._refuse(
                408, f"{self._awaited} stalled for longer than {self._limits.cite('max_stall_seconds')}"
            )
        elif self._due and now > self._due:
            self._close()

    def _is_held_back(self) -> bool:
        """Tells whether it is the server that is not ready for more of the request."""
        is_asking = self.cycle and self.cycle.waiting_for_100_continue
        return bool(self.flow.read_paused or is_asking)

    def _make_room(self, newcomer: "BoundedProtocol") -> None:
        if self is newcomer:
            self._refuse(
                429, f"as many connections are busy as {self._limits.cite('max_connections')} allows"
            )
        else:
            self._abort()

    def _refuse(self, status: int, detail: str) -> None:
        if self._is_ended:
            return
        cycle = self._answering
        # A client would take this for the reply to an earlier request, or for a part of it.
        is_its_turn = not self.pipeline and (
            not cycle
            or (not cycle.response_started if self._awaited == "the body" else cycle.response_complete)
        )
        if is_its_turn and not self.transport.is_closing():
            response = problem("", status, detail, {"Connection": "close"})
            headers = (b"%b: %b\r\n" % header for header in response.raw_headers)
            self.transport.write(b"".join([STATUS_LINE[status], *headers, b"\r\n", response.body]))
        REQUESTS.labels("other", status).inc()
        self._close()

    def _close(self) -> None:
        self._leave()
        self.transport.close()  # once what is written has gone, or `_check` gives up on that

    def _abort(self) -> None:
        self._leave()
        self.connections.discard(self)
        self.transport.abort()

    def _leave(self) -> None:
        self._is_ended, self._awaited, self._due = True, None, None
        self.shared.idle.pop(self, None)
        self.shared.unread.pop(self, None)
