"""Bounds the bytes of all the bodies that a server holds at once, which no one request's limit does."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from everlearn.core.errors import Overloaded
from everlearn.core.settings import Limits

_FREE_BYTES = 16 * 1024  # of each request, so that large ones can't keep the small ones out


class BufferLimitMiddleware:
    """Counts each body from its arrival to its reply. An upload's further bytes are on disk, and are free."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app = app
        self._limits = limits
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arrived = own = 0

        async def counting() -> Message:
            nonlocal arrived, own
            message = await receive()
            arrived += len(message.get("body", b""))
            more = max(min(arrived, self._limits.max_request_bytes) - _FREE_BYTES, 0) - own
            # Each leaves as much free as it takes, for smaller ones. One that is alone always passes.
            others = self._held - own
            if more and others and others + 2 * (own + more) > self._limits.max_buffered_bytes:
                cited = self._limits.cite("max_buffered_bytes")
                raise Overloaded(f"the requests under way have as many bytes as {cited} allows")
            own += more
            self._held += more
            return message

        try:
            await self._app(scope, counting, send)
        finally:
            self._held -= own
