"""Decides who may call what: by key, or where there are none, by whether a web page could be the caller."""

import ipaddress
import json
import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi.routing import RouteContext, iter_route_contexts
from starlette.datastructures import Headers, QueryParams
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from everlearn.core.errors import EverlearnError, Forbidden, InvalidInput, Unauthorized, Unavailable
from everlearn.core.settings import Settings
from everlearn.core.text import checked_unicode
from everlearn.core.wire.keys import Identity, Role
from memory_store.keys import digest_of
from service.http.access import CLOSED, acting_as, declared_by
from service.http.bodies import replaying
from service.http.keyring import Keyring
from service.http.problems import problem_for

PROBES = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready")
# The same on every server, and a browser can't send a key for them.
_PAGES = ("/", "/docs", "/openapi.json")
_PAGE_FILES = "/console/"
_RASA = "/rasa/"
_RASA_NLU = "/model/parse"
_TOKEN = re.compile(rb'"token"\s*+:\s*+("(?:[^"\\]|\\.)*+")')
_TOKEN_WITHIN = 16 * 1024  # all that is held of a body whose sender is still unknown

_ANYONE = Identity(id=None, name=None, role=Role.ADMIN, models=None)  # where there are no keys


class _Revoked(Exception):
    """Stops a reply that is under way. It is no `EverlearnError`, since no error can be sent any more."""


class AuthMiddleware:
    """Refuses a caller who may not use a route, and limits the others to their key's models."""

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app = app
        self._keyring = keyring
        self._allowed_hosts = {host.lower() for host in settings.allowed_hosts}
        self._is_allowed = lru_cache(16)(self._is_allowed_host)
        self._routes: list[tuple[str, RouteContext]] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or self._is_public(scope["path"]):
            await self._app(scope, receive, send)
            return
        try:
            if self._keyring.is_required:
                token, receive = await _rasa_token(scope, receive)
                digest = digest_of(_key_sent(scope, Headers(scope=scope), token).strip())
                identity = self._identity(digest)
                self._check_route(scope, identity)
                receive, send = self._until_revoked(digest, receive, send)
            else:
                self._check_origin(scope, Headers(scope=scope))
                identity = _ANYONE
        except EverlearnError as error:
            await problem_for(error, scope["path"])(scope, receive, send)
            return
        with acting_as(identity, _actor(identity, scope)), suppress(_Revoked):
            await self._app(scope, receive, send)

    def _is_public(self, path: str) -> bool:
        is_page = path in _PAGES or path.startswith(_PAGE_FILES)
        return path in PROBES or (is_page and self._keyring.is_required)

    def _identity(self, digest: str) -> Identity:
        if identity := self._keyring.find(digest):
            return identity
        if self._keyring.is_stale:
            raise Unavailable("the key can't be checked, since the database has been out of reach too long")
        raise Unauthorized("the key is not one of this server's")

    def _check_route(self, scope: Scope, identity: Identity) -> None:
        """Checks the route that the router will choose. If there is none, the router's refusal follows."""
        if not self._routes:
            routes = iter_route_contexts(scope["app"].routes)
            self._routes = [((route.path or "").partition("{")[0], route) for route in routes]
        path = scope["path"]
        for fixed_part, route in self._routes:  # which rules most of them out far sooner than a match
            if fixed_part in path and route.matches(scope)[0] is Match.FULL:
                (declared_by(route.endpoint) or CLOSED).check(identity)
                return

    def _until_revoked(self, digest: str, receive: Receive, send: Send) -> tuple[Receive, Send]:
        """Stops a slow upload or a stream once its key is revoked. A cut reply never looks complete."""

        async def checked_receive() -> Message:
            message = await receive()
            if message.get("body"):
                self._identity(digest)
            return message

        async def checked_send(message: Message) -> None:
            if message.get("more_body") and self._keyring.find(digest) is None:
                raise _Revoked
            await send(message)

        return checked_receive, checked_send

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_allowed(host):
            raise Forbidden("this server has no keys, and the Host header is not in EVERLEARN_ALLOWED_HOSTS")
        is_a_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_a_link
        if is_foreign or headers.get("origin", f"://{host}").lower().partition("://")[2] != host:
            raise Forbidden("this server has no keys, so it answers no other site's web page")

    def _is_allowed_host(self, host: str) -> bool:
        """Guards against DNS rebinding, which can't use an IP address or a name with no dot."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "." not in name or name in self._allowed_hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _actor(identity: Identity, scope: Scope) -> str:
    """Names a caller for the audit trail."""
    if identity.id is None:
        return f"address {(scope.get('client') or ['unknown'])[0]}"
    return f"key {identity.id} ({identity.name})" if identity.name else f"key {identity.id}"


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
    whole = replaying({**message, "body": bytes(head)}, receive)
    found = _TOKEN.search(head, 0, _TOKEN_WITHIN)
    try:
        return (checked_unicode(json.loads(found[1])) if found else None), whole
    except (ValueError, InvalidInput):
        return None, whole
