"""A site on a real port, for a browser."""

from contextlib import ExitStack

import httpx

from tests.harness import Site, on_a_port

# Has a meaning in HTML and in a URL, and can still be a name, a file's name or an act's value.
MARKUP = "<img src=x onerror=alert(1)>'&amp #?%41"


class ServedSite(Site):
    def __enter__(self):
        self.answered = []  # each request's method, path and status, which a browser may hide from its page
        self._serving = ExitStack()
        self.url = self._serving.enter_context(
            on_a_port(self._noting, interface="asgi3", timeout_graceful_shutdown=1)
        )
        keys = self.settings.admin_keys
        headers = {"Authorization": f"Bearer {keys[0].get_secret_value()}"} if keys else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()
        self.store.database.close()

    def stop(self):
        self._serving.close()

    async def _noting(self, scope, receive, send):
        async def sending(message):
            if message["type"] == "http.response.start":
                self.answered.append((scope["method"], scope["path"], message["status"]))
            await send(message)

        await self.app(scope, receive, sending)
