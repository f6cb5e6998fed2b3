"""An HTTP client that does as little as it can, since it shares the cores with what it measures."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import uvloop

_MAX_CONNECTIONS = 4_000
_TICK_SECONDS = 0.002


class Sample(NamedTuple):
    sent: float  # or was due, so that a stall counts against every request that it holds up
    seconds: float
    status: int
    body: bytes


class _Connection(asyncio.Protocol):
    transport: Any
    _on_reply: Callable[[int, bytes], object] | None = None

    def connection_made(self, transport: Any) -> None:
        self.transport, self._read = transport, b""

    def ask(self, request: bytes, on_reply: Callable[[int, bytes], object]) -> None:
        """The status is 0 if the server hangs up."""
        self._on_reply = on_reply
        self.transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._read += data
        head, is_whole, body = self._read.partition(b"\r\n\r\n")
        if is_whole and len(body) >= int(head.lower().partition(b"content-length:")[2].split(None, 1)[0]):
            self._read = b""
            self._answer(int(head[9:12]), body)

    def connection_lost(self, error: Exception | None) -> None:
        self._answer(0, b"the server hung up")

    def _answer(self, status: int, body: bytes) -> None:
        on_reply, self._on_reply = self._on_reply, None
        if on_reply:
            on_reply(status, body)

    def reply_to(self, request: bytes) -> Awaitable[tuple[int, bytes]]:
        reply: asyncio.Future[tuple[int, bytes]] = asyncio.get_running_loop().create_future()
        self.ask(request, lambda *parts: reply.set_result(parts))
        return reply


async def _connect(url: str) -> _Connection:
    parts = urlsplit(url)
    return (await asyncio.get_running_loop().create_connection(_Connection, parts.hostname, parts.port))[1]  # type: ignore[arg-type]


def encoded(url: str, body: Any) -> bytes:
    parts, content = urlsplit(url), b"" if body is None else json.dumps(body).encode()
    head = f"{'POST' if content else 'GET'} {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
    return (
        f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )


def back_to_back(url: str, bodies: Sequence[Any], connections: int, seconds: float = 3600) -> list[Sample]:
    """Each body once, in order, until they or the time run out. None is a GET."""
    waiting, samples = iter([encoded(url, body) for body in bodies]), []

    async def send(connection: _Connection, until: float) -> None:
        for request in waiting:
            sent = time.perf_counter()
            reply = await connection.reply_to(request)
            samples.append(Sample(sent, time.perf_counter() - sent, *reply))
            if time.perf_counter() > until:
                break
        connection.transport.close()

    async def send_all() -> None:
        opened = [await _connect(url) for _ in range(connections)]
        await asyncio.gather(*(send(one, time.perf_counter() + seconds) for one in opened))

    uvloop.run(send_all())
    if failed := [sample for sample in samples if sample.status != 200]:
        raise RuntimeError(f"{url} answered {failed[0].status}: {failed[0].body!r}")
    return sorted(samples)


def at_a_rate(
    url: str, requests: Iterator[bytes], per_second: float, is_over: Callable[[], bool]
) -> list[Sample]:
    """Sends `encoded` requests on time, however slow the replies. It opens connections as needed."""
    idle, samples = list[_Connection](), list[Sample]()

    def on_reply(connection: _Connection, sent: float, status: int, _: bytes) -> None:
        samples.append(Sample(sent, time.perf_counter() - sent, status, b""))
        if status:
            idle.append(connection)

    async def connect_and_send(request: bytes, sent: float) -> None:
        connection = await _connect(url)
        connection.ask(request, partial(on_reply, connection, sent))

    async def send_all() -> None:
        started, count = time.perf_counter(), 0
        async with asyncio.TaskGroup() as group:
            while not is_over():
                now = time.perf_counter()
                while (due := started + count / per_second) <= now and count - len(
                    samples
                ) < _MAX_CONNECTIONS:
                    sent = now if now - due < 2 * _TICK_SECONDS else due
                    if idle:
                        connection = idle.pop()
                        connection.ask(next(requests), partial(on_reply, connection, sent))
                    else:
                        group.create_task(connect_and_send(next(requests), sent))
                    count += 1
                await asyncio.sleep(max(due - time.perf_counter(), _TICK_SECONDS))
        while len(samples) < count:
            await asyncio.sleep(0.01)
        for connection in idle:
            connection.transport.close()

    uvloop.run(send_all())
    return sorted(samples)


def summary(samples: Sequence[Sample]) -> dict[str, float]:
    elapsed = max(one.sent + one.seconds for one in samples) - samples[0].sent
    p50, p99 = np.percentile([1000 * one.seconds for one in samples], [50, 99]).tolist()
    return {"requests": len(samples), "per_second": len(samples) / elapsed, "p50_ms": p50, "p99_ms": p99}
