"""The real application on a loopback port, and a proxy in front of it that misbehaves when told to."""

import threading
from collections import defaultdict, deque
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from memory_store.store import open_store
from service.http.app import create_app
from tests.harness import eventually, on_a_port


@contextmanager
def listening(settings):
    """Gives the URL. Unlike `everlearn serve`, it starts at once, and shares this process's backbones."""
    store = open_store(settings)
    with (
        closing(store.database),
        on_a_port(create_app(settings, store, threading.Event()), access_log=False) as url,
    ):
        eventually(lambda: httpx.get(f"{url}/readyz", timeout=120, trust_env=False).is_success)
        yield url


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=upstream, timeout=120, trust_env=False)
        self.faults = defaultdict(deque)
        self.seen = []  # the method and path of each request, and its body

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()

    def plan(self, request, *faults):
        """What befalls the next such requests. A fault may call `forward`, and gives the reply or None."""
        self.faults[request].extend(faults)

    def tasks_of(self, model):
        """Asks the server itself, with no fault in between."""
        return self.upstream.get("/tasks", params={"model": model}).json()["items"]

    def bodies(self, request):
        return [body for name, body in self.seen if name == request]


def lost_request(_):
    return None


def lost_reply(forward):
    forward()


def refusing(status, **headers):
    return lambda _: httpx.Response(
        status, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body, name = self.rfile.read(int(self.headers["Content-Length"] or 0)), f"{self.command} {self.path}"
        self.server.seen.append((name, body))

        def forward():
            return self.server.upstream.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )

        faults = self.server.faults[name]
        if (response := faults.popleft()(forward) if faults else forward()) is not None:
            self.send_response_only(response.status_code)
            for header in response.headers.items():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(response.content)

    do_GET = do_POST = do_DELETE = relay
