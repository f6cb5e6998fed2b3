"""How commands talk to a server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from everlearn.errors import EverlearnError, InvalidInput, Unavailable

if TYPE_CHECKING:
    import httpx

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, typer.Option("--url", envvar="EVERLEARN_URL", help="The server.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's reply as JSON.")]
ModelName = Annotated[str | None, typer.Option("--model", help="The model, if not the kind's default.")]


class Remote:
    def __init__(self, url: str) -> None:
        import httpx

        self._url = url if "://" in url else f"http://{url}"
        try:
            is_local = httpx.URL(self._url).host in ("127.0.0.1", "localhost", "::1")
        except httpx.InvalidURL as error:
            raise InvalidInput(f"{url!r} is not a server's URL: {error}") from None
        # A proxy from the environment can't reach this machine's loopback.
        timeout = httpx.Timeout(None, connect=10)
        # From the environment alone, since other users can read a command's arguments.
        key = (
            os.environ.get("EVERLEARN_KEY") or os.environ.get("EVERLEARN_ADMIN_KEYS", "").split(",")[0]
        ).strip()
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        self._http = httpx.Client(
            base_url=self._url, headers=headers, timeout=timeout, trust_env=not is_local
        )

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

        try:
            with self._http.stream(method, path, **arguments) as response:
                if not response.is_success:
                    response.read()
                    is_ours = response.headers.get("content-type") == "application/problem+json"
                    detail = (
                        response.json()["detail"]
                        if is_ours
                        else f"{self._url} answered {response.status_code}"
                    )
                    detail += "; put it in EVERLEARN_KEY" * (response.status_code == 401)
                    raise (Unavailable if response.status_code in (502, 503) else EverlearnError)(detail)
                yield response
        except httpx.TransportError as error:
            raise Unavailable(
                f"can't reach a server at {self._url} ({error}); run `everlearn serve`, or pass --url"
            ) from None


def model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"
