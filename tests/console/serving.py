"""A site on a real port, for a browser."""

import socket
import threading

import httpx
import uvicorn

from tests.harness import Site, eventually

# Has a meaning in HTML and in a URL, and can still be a name, a file's name or an act's value.
MARKUP = "<img src=x onerror=alert(1)>'&amp #?%41"


class ServedSite(Site):
    def __enter__(self):
        self.answered = []  # each request's method, path and status, which a browser may hide from its page
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(self._noting, interface="asgi3", log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)
        keys = self.settings.admin_keys
        headers = {"Authorization": f"Bearer {keys[0].get_secret_value()}"} if keys else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()
        self.store.database.close()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    async def _noting(self, scope, receive, send):
        async def sending(message):
            if message["type"] == "http.response.start":
                self.answered.append((scope["method"], scope["path"], message["status"]))
            await send(message)

        await self.app(scope, receive, sending)
