"""An HTTP client that does as little as it can, since it shares the cores with what it measures."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import uvloop

_MAX_CONNECTIONS = 4_000


class Sample(NamedTuple):
    sent: float  # or was due, so that a stall counts against every request that it holds up
    seconds: float
    status: int
    body: bytes


class _Connection(asyncio.Protocol):
    transport: Any

    def connection_made(self, transport: Any) -> None:
        self.transport, self._read = transport, b""

    def ask(self, request: bytes) -> Awaitable[tuple[int, bytes]]:
        self._reply: asyncio.Future[tuple[int, bytes]] = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._reply

    def data_received(self, data: bytes) -> None:
        self._read += data
        head, is_whole, body = self._read.partition(b"\r\n\r\n")
        if is_whole and len(body) >= int(head.lower().partition(b"content-length:")[2].split()[0]):
            self._read = b""
            self._reply.set_result((int(head[9:12]), body))

    def connection_lost(self, error: Exception | None) -> None:
        if hasattr(self, "_reply") and not self._reply.done():
            self._reply.set_exception(ConnectionError("the server hung up"))


async def _connect(url: str) -> _Connection:
    parts = urlsplit(url)
    return (await asyncio.get_running_loop().create_connection(_Connection, parts.hostname, parts.port))[1]  # type: ignore[arg-type]


def _encoded(url: str, body: Any) -> bytes:
    parts, content = urlsplit(url), b"" if body is None else json.dumps(body).encode()
    head = f"{'POST' if content else 'GET'} {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
    return (
        f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )


def back_to_back(url: str, bodies: Sequence[Any], connections: int, seconds: float = 3600) -> list[Sample]:
    """Each body once, in order, until they or the time run out. None is a GET."""
    waiting, samples = iter([_encoded(url, body) for body in bodies]), []

    async def send(connection: _Connection, until: float) -> None:
        for request in waiting:
            sent = time.perf_counter()
            reply = await connection.ask(request)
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
    url: str, bodies: Iterator[Any], per_second: float, is_over: Callable[[], bool]
) -> list[Sample]:
    """On time, however slow the replies are. It opens as many connections as that takes."""
    idle, samples, room = list[_Connection](), [], asyncio.Semaphore(_MAX_CONNECTIONS)

    async def send(request: bytes, due: float) -> None:
        async with room:
            connection = idle.pop() if idle else await _connect(url)
            reply = await connection.ask(request)
            samples.append(Sample(due, time.perf_counter() - due, *reply))
            idle.append(connection)

    async def send_all() -> None:
        started = time.perf_counter()
        async with asyncio.TaskGroup() as group:
            for number, body in enumerate(bodies):
                if is_over():
                    break
                due = started + number / per_second
                is_early = due > time.perf_counter()
                await asyncio.sleep(due - time.perf_counter())
                group.create_task(send(_encoded(url, body), time.perf_counter() if is_early else due))
        for connection in idle:
            connection.transport.close()

    uvloop.run(send_all())
    return sorted(samples)


def summary(samples: Sequence[Sample]) -> dict[str, float]:
    elapsed = max(one.sent + one.seconds for one in samples) - samples[0].sent
    p50, p99 = np.percentile([1000 * one.seconds for one in samples], [50, 99]).tolist()
    return {"requests": len(samples), "per_second": len(samples) / elapsed, "p50_ms": p50, "p99_ms": p99}
