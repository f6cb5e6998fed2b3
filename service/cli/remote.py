"""How commands talk to a server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from everlearn.client.addresses import DEFAULT_URL, model_path
from everlearn.core.errors import Unauthorized, Unavailable

if TYPE_CHECKING:
    import httpx

__all__ = ["DEFAULT_URL", "AsJson", "ModelName", "Remote", "Url", "model_path"]

Url = Annotated[str, typer.Option("--url", envvar="EVERLEARN_URL", help="The server.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's reply as JSON.")]
ModelName = Annotated[str | None, typer.Option("--model", help="The model, if not the kind's default.")]


class Remote:
    def __init__(self, url: str) -> None:
        import httpx

        from everlearn.client import transport

        # From the environment alone, since other users can read a command's arguments.
        key = os.environ.get("EVERLEARN_KEY") or os.environ.get("EVERLEARN_ADMIN_KEYS", "").split(",")[0]
        self._http = httpx.Client(**transport.connection(url, key, timeout=None))

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        with self._response(method, path, **arguments) as response:
            return json.loads(body) if (body := response.read()) else None

    def items(self, path: str, **parameters: Any) -> Iterator[Any]:
        """Every item of a paged list."""
        parameters = {name: value for name, value in parameters.items() if value is not None}
        while True:
            page = self.call("GET", path, params=parameters)
            yield from page["items"]
            if page["next"] is None:
                return
            parameters["cursor"] = page["next"]

    def events(self, path: str) -> Iterator[Any]:
        with self._response("GET", path) as response:
            pending = b""
            for chunk in response.iter_bytes():  # httpx's own lines also break at U+2028 in users' text
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))

    @contextmanager
    def _response(self, method: str, path: str, **arguments: Any) -> Iterator["httpx.Response"]:
        import httpx

        from everlearn.client import transport

        try:
            with self._http.stream(method, path, **arguments) as response:
                if not response.is_success:
                    response.read()
                    error = transport.refusal(response)
                    if isinstance(error, Unauthorized):
                        raise Unauthorized(f"{error}; put it in EVERLEARN_KEY")
                    raise error
                yield response
        except httpx.TransportError as error:
            raise Unavailable(f"{transport.failure(error)}; run `everlearn serve`, or pass --url") from None
