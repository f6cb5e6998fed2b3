"""`/mcp`: inference and teaching as an agent's tools. It keeps no session, so any server can answer."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from everlearn.core.errors import EverlearnError, Forbidden, unknown
from everlearn.core.examples import Kind
from everlearn.core.json_text import MalformedJson
from everlearn.core.validation import Name, Strict, validated
from everlearn.core.wire.keys import Role
from everlearn.core.wire.memory import Taught
from everlearn.kinds import KINDS
from memory_store import scope
from service.http import memory_routes
from service.http.access import Access, allow, caller, has_role
from service.http.adapters.translating import replies_to
from service.http.bodies import documented, limited, parsed, replaying
from service.http.context import Context, Services, services_of
from service.runtime.base import InferenceRequest
from service.runtime.batching import CallerGone
from service.runtime.kinds import SERVING

log = logging.getLogger(__name__)
router = APIRouter(tags=["adapters"])

_TEACHING = (
    "Corrects a model at once, for all of its users, with no training. "
    "Teach only what a person has confirmed. All the examples are stored, or none. "
)
_BY_THE_SDK = {"description": "The message breaks the protocol", "content": {"application/json": {}}}


class RpcMessage(BaseModel):
    jsonrpc: Literal["2.0"]
    id: int | str | None = None
    method: str
    params: dict[str, Any] | None = None


class ToolTeaching(Strict):
    """As `POST /memory`, without `force`: only a person should overrule the verifier."""

    examples: list[dict[str, Any]] = Field(min_length=1, description="All of one kind")
    model: Name | None = Field(None, description="By default the usual model of the examples' kind")


@dataclass(frozen=True)
class _Tool:
    role: Role
    kinds: tuple[Kind, ...]  # of the models that it works on
    listing: types.Tool
    call: Callable[[Request, Any], Awaitable[BaseModel]]

    def check_caller(self) -> None:
        """A message can talk an agent into anything, so only a key that an operator gave lets it write."""
        Access(self.role, all_models=False).check(caller.get())
        if not self.is_offered():
            raise Forbidden(f"this tool needs a key with the role {self.role}, and this server has no keys")

    def is_offered(self) -> bool:
        return has_role(self.role) and (self.role is Role.INFERENCE or caller.get().id is not None)


# The request, and its message as our own parser read it: the SDK's would turn 12.50 into 12.5.
# With no default, so that a tool that ran outside its request's context, and so its scope, would fail.
_current: ContextVar[tuple[Request, Any]] = ContextVar("mcp_request")


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    """Runs the SDK's server for as long as the application."""
    server: Server[Any] = Server(
        "everlearn",
        version=app.version,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        get_tool_input_schema=lambda name: _TOOLS[name].listing.input_schema if name in _TOOLS else None,
    )
    # It gets no security settings, since `AuthMiddleware` checks the key or the origin, as for any route.
    limit = app.state.services.settings.max_request_bytes
    app.state.mcp = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=limit
    )
    async with app.state.mcp.run():
        yield


@router.post(
    "/mcp",
    responses={202: {"description": "A notification is accepted"}, 400: _BY_THE_SDK, 404: _BY_THE_SDK},
    openapi_extra=documented(RpcMessage),
)
@allow(Role.INFERENCE)
async def model_context_protocol(request: Request, services: Context) -> Response:
    """The Model Context Protocol, over streamable HTTP."""
    body = await limited(request, services.settings, "max_request_bytes").body()
    try:
        message = await parsed(request, body)
    except MalformedJson:
        message = None  # the SDK says so in the protocol's own form
    return _SdkResponse(request, body, message)


class _SdkResponse(Response):
    """Leaves the reply to the SDK, which reads the body again."""

    def __init__(self, request: Request, body: bytes, message: Any) -> None:
        super().__init__()
        self._request, self._body, self._message = request, body, message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = _current.set((self._request, self._message))
        try:
            again = replaying({"type": "http.request", "body": self._body}, receive)
            await self._request.app.state.mcp.handle_request(scope, again, send)
        finally:
            _current.reset(token)


async def _list_tools(*_: object) -> types.ListToolsResult:
    services = await services_of(_current.get()[0])
    return types.ListToolsResult(
        tools=[_listed(one, services) for one in _TOOLS.values() if one.is_offered()]
    )


def _listed(tool: _Tool, services: Services) -> types.Tool:
    """Tells the agent which models it can name. An inference key for all models is told of none."""
    if scope.names() is None and not has_role(Role.REVIEWER):
        return tool.listing
    served = {name: services.registry.live(name) for name in sorted(services.registry.serving())}
    own = [f"{name!r} ({one.kind})" for name, one in served.items() if one and one.kind in tool.kinds]
    listing = tool.listing.model_copy(deep=True)
    schema = listing.input_schema
    model = schema["properties"]["model"]
    if not any(scope.includes(KINDS[kind].default_model) for kind in tool.kinds):
        schema["required"].append("model")
        schema["properties"]["model"] = model = {"type": "string", "description": "The model's name"}
    model["description"] += f". Now served: {', '.join(own) or 'none'}"
    return listing


async def _call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
    """Gives a refusal as the tool's result, which the agent reads, and so can correct its call."""
    request, message = _current.get()
    if (tool := _TOOLS.get(params.name)) is None:
        own = [name for name, one in _TOOLS.items() if one.is_offered()]
        raise MCPError(types.INVALID_PARAMS, unknown("tool", params.name, own))
    try:
        tool.check_caller()
        reply = await tool.call(request, message["params"].get("arguments") or {})
    except EverlearnError as error:
        return _refusal(str(error))
    except CallerGone:
        return _refusal("the caller has gone")
    except Exception as error:  # whose message, which the SDK would pass on, may hold another's text
        log.exception("the tool %r failed", params.name)
        return _refusal(f"the server met {type(error).__name__}; its log has the details")
    text = types.TextContent(text=reply.model_dump_json())
    return types.CallToolResult(content=[text], structured_content=reply.model_dump(mode="json"))


def _refusal(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


async def _infer(form: type[InferenceRequest], request: Request, arguments: Any) -> BaseModel:
    reply: BaseModel = (await replies_to(request, form, [arguments]))[0]
    return reply


async def _teach(request: Request, arguments: Any) -> Taught:
    form = memory_routes.Teaching(**dict(validated(ToolTeaching, arguments)))
    return await run_in_threadpool(memory_routes.teach, await services_of(request), form)


def _listing(
    name: str, text: str, form: type[Strict], reply: type[BaseModel], is_read_only: bool
) -> types.Tool:
    return types.Tool(
        name=name,
        description=text,
        input_schema={key: part for key, part in form.model_json_schema().items() if key != "description"},
        output_schema=reply.model_json_schema(mode="serialization"),
        annotations=types.ToolAnnotations(read_only_hint=is_read_only, open_world_hint=False),
    )


_TOOLS = {
    spec.route: _Tool(
        Role.INFERENCE,
        (kind,),
        _listing(spec.route, spec.agent_text.tool, spec.request, spec.reply, is_read_only=True),
        partial(_infer, spec.request),
    )
    for kind, spec in SERVING.items()
}
_EXAMPLES = " ".join(f"For `{spec.route}`: {spec.agent_text.example}." for spec in SERVING.values())
_TOOLS["teach"] = _Tool(
    Role.REVIEWER,
    tuple(SERVING),
    _listing("teach", _TEACHING + _EXAMPLES, ToolTeaching, Taught, is_read_only=False),
    _teach,
)
