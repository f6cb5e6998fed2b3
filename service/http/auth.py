"""Decides who may call what: by key, or where there are none, by whether a web page could be the caller."""

import hashlib
import ipaddress
import json
import re
from contextvars import ContextVar
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from everlearn.core.errors import EverlearnError, Forbidden, InvalidInput, Unauthorized
from everlearn.core.settings import Settings
from everlearn.core.text import checked_unicode
from memory_store import audit
from service.http.problems import problem_for
from service.runtime.kinds import SERVING

PROBES = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready")
# The same on every server, and a browser can't send a key for them.
_PAGES = ("/", "/docs", "/openapi.json")
_PAGE_FILES = "/console/"
_RASA = "/rasa/"
_RASA_NLU = "/model/parse"
_FOR_ANY_KEY = ("/metrics", "/v2", *(f"/{spec.route}" for spec in SERVING.values()))
_BELOW_FOR_ANY_KEY = ("/v2/", "/hf/", _RASA)
_TOKEN = re.compile(rb'"token"\s*+:\s*+("(?:[^"\\]|\\.)*+")')
_TOKEN_WITHIN = 16 * 1024  # all that is held of a body whose sender is still unknown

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
                if self._roles:
                    token, receive = await _rasa_token(scope, receive)
                    self._check_key(scope, Headers(scope=scope), token)
                else:
                    self._check_origin(scope, Headers(scope=scope))
            except EverlearnError as error:
                app = problem_for(error, scope["path"])
        await app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers, token: str | None) -> None:
        path = scope["path"]
        if path in _PAGES or path.startswith(_PAGE_FILES):
            return
        digest = _digest(_key_sent(scope, headers, token).strip())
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


def _key_sent(scope: Scope, headers: Headers, token: str | None) -> str:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key
    if token:
        return token
    if scope["path"].startswith(_RASA):
        section = "nlu" if scope["path"].endswith(_RASA_NLU) else "nlg"
        raise Unauthorized(
            f"this server needs a key: give it as `token` under `{section}` in Rasa's endpoints.yml"
        )
    raise Unauthorized("this server needs a key: send `Authorization: Bearer KEY`")


async def _rasa_token(scope: Scope, receive: Receive) -> tuple[str | None, Receive]:
    """Finds the key that Rasa puts in the URL, or for NLU in the body. Gives a `receive` for all the body."""
    if not scope["path"].startswith(_RASA):  # a key in a URL ends up in proxies' logs
        return None, receive
    token = QueryParams(scope["query_string"]).get("token")
    if token or not scope["path"].endswith(_RASA_NLU):
        return token, receive
    head = bytearray()
    message: Message = {"more_body": True}
    while message.get("more_body") and len(head) < _TOKEN_WITHIN:
        message = await receive()
        head += message.get("body", b"")
    unread = [{**message, "body": bytes(head)}]

    async def replaying() -> Message:
        return unread.pop() if unread else await receive()

    found = _TOKEN.search(head, 0, _TOKEN_WITHIN)
    try:
        return (checked_unicode(json.loads(found[1])) if found else None), replaying
    except (ValueError, InvalidInput):
        return None, replaying


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
