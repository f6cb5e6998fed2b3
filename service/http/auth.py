"""Decides who may call what: by key, or where there are none, by whether a web page could be the caller."""

import hashlib
import ipaddress
from contextvars import ContextVar
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from everlearn.core.errors import EverlearnError, Forbidden, Unauthorized
from everlearn.core.settings import Settings
from memory_store import audit
from service.http.problems import problem_for
from service.runtime.kinds import SERVING

PROBES = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready")
# The same on every server, and a browser can't send a key for them.
_PAGES = ("/", "/docs", "/openapi.json")
_PAGE_FILES = "/console/"
_RASA = "/rasa/nlg"
_FOR_ANY_KEY = ("/metrics", "/v2", _RASA, *(f"/{spec.route}" for spec in SERVING.values()))
_BELOW_FOR_ANY_KEY = ("/v2/", "/hf/")

is_admin: ContextVar[bool] = ContextVar("is_admin", default=False)


class AuthMiddleware:
    """Refuses a caller who may not use a route, and records who the others are."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._allowed_hosts = {host.lower() for host in settings.allowed_hosts}
        self._is_allowed = lru_cache(16)(self._is_allowed_host)
        # By digest, so that the time a lookup takes tells nothing of a key.
        self._roles = {
            _digest(key.get_secret_value()): role
            for role, keys in (("inference", settings.api_keys), ("admin", settings.admin_keys))
            for key in keys
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["path"] not in PROBES:
            try:
                check = self._check_key if self._roles else self._check_origin
                check(scope, Headers(scope=scope))
            except EverlearnError as error:
                app = problem_for(error, scope["path"])
        await app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        path = scope["path"]
        if path in _PAGES or path.startswith(_PAGE_FILES):
            return
        digest = _digest(_key_sent(scope, headers).strip())
        if (role := self._roles.get(digest)) is None:
            raise Unauthorized("the key is not one of this server's")
        if role != "admin" and path not in _FOR_ANY_KEY and not path.startswith(_BELOW_FOR_ANY_KEY):
            raise Forbidden("this route needs one of EVERLEARN_ADMIN_KEYS")
        is_admin.set(role == "admin")
        audit.actor.set(f"key {digest[:8]}")

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_allowed(host):
            raise Forbidden("this server has no keys, and the Host header is not in EVERLEARN_ALLOWED_HOSTS")
        is_a_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_a_link
        if is_foreign or headers.get("origin", f"://{host}").lower().partition("://")[2] != host:
            raise Forbidden("this server has no keys, so it answers no other site's web page")
        is_admin.set(True)
        audit.actor.set(f"address {(scope.get('client') or ['unknown'])[0]}")

    def _is_allowed_host(self, host: str) -> bool:
        """Guards against DNS rebinding, which can't use an IP address or a name with no dot."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "." not in name or name in self._allowed_hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _key_sent(scope: Scope, headers: Headers) -> str:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key
    if scope["path"] != _RASA:  # a key in a URL ends up in proxies' logs, so no other route takes one
        raise Unauthorized("this server needs a key: send `Authorization: Bearer KEY`")
    if token := QueryParams(scope["query_string"]).get("token"):
        return token
    raise Unauthorized("this server needs a key: give it as `token` under `nlg` in Rasa's endpoints.yml")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
