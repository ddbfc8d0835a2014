"""A loopback HTTP server for command agents. It serves each turn's tools over MCP and receives spans over OTLP."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import uvicorn
from mcp import types
from mcp.server import Server, ServerRequestContext
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tracesieve.collector.otlp import decode_request
from tracesieve.collector.otlp.decoder import decompress_body
from tracesieve.collector.otlp.errors import RequestRejectedError
from tracesieve.common.json_values import to_text
from tracesieve.replay.errors import TrialAborted
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools
from tracesieve.replay.execution.usage import SpanExport
from tracesieve.schemas.config.ingest import LimitsConfig

HOST = "127.0.0.1"
TRIAL_ENDED_MESSAGE = "The trial is over."


class _ActiveTurn(NamedTuple):
    task: Task
    tools: Tools


class ToolServer:
    """Routes requests to active turns. Each turn's URL has a secret token, so other processes cannot call its tools."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._turns_by_token: dict[str, _ActiveTurn] = {}

    @contextmanager
    def register_turn(self, task: Task, tools: Tools) -> Iterator[str]:
        """Serve a turn until the context exits, and yield its base URL."""
        token = secrets.token_hex(16)
        self._turns_by_token[token] = _ActiveTurn(task, tools)
        try:
            yield f"http://{HOST}:{self._port}/{token}"
        finally:
            del self._turns_by_token[token]

    def build_app(self) -> Starlette:
        server = Server("tracesieve", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        return server.streamable_http_app(
            streamable_http_path="/{token}/mcp",
            stateless_http=True,
            json_response=True,
            custom_starlette_routes=[Route("/{token}/v1/traces", self._receive_spans, methods=["POST"])],
        )

    def _get_turn(self, request: Request | None) -> _ActiveTurn | None:
        return self._turns_by_token.get(request.path_params["token"]) if request else None

    async def _list_tools(self, context: ServerRequestContext[Any], _: Any) -> types.ListToolsResult:
        turn = self._get_turn(context.request)
        functions = [tool["function"] for tool in turn.task.tools] if turn else []
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=function["name"],
                    description=function["description"],
                    input_schema=function["parameters"] | {"type": "object"},
                )
                for function in functions
            ]
        )

    async def _call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (turn := self._get_turn(context.request)):
            return _build_tool_result(TRIAL_ENDED_MESSAGE, is_error=True)
        try:
            reply = turn.tools.reply(call.name, call.arguments or {})
        except TrialAborted:
            return _build_tool_result(TRIAL_ENDED_MESSAGE, is_error=True)
        return _build_tool_result(reply.result, reply.error)

    async def _receive_spans(self, request: Request) -> Response:
        if not (turn := self._get_turn(request)):
            return Response(status_code=404)
        is_json = "json" in request.headers.get("content-type", "")
        limits = LimitsConfig()
        try:
            body = decompress_body(await request.body(), request.headers.get("content-encoding", ""), limits)
            export = SpanExport(body, "json" if is_json else "protobuf")
            # Reject a malformed export now, because it is decoded again when the trial is graded.
            decode_request("traces", export.body, export.encoding, limits)
        except RequestRejectedError:
            return Response(status_code=400)
        turn.tools.span_exports.append(export)
        return Response(b"{}" if is_json else b"", media_type=request.headers.get("content-type"))


@contextmanager
def run_tool_server() -> Iterator[ToolServer]:
    """Run a `ToolServer` on a free loopback port in a background thread until the context exits."""
    with socket.create_server((HOST, 0)) as listener:
        tool_server = ToolServer(listener.getsockname()[1])
        config = uvicorn.Config(tool_server.build_app(), log_config=None, timeout_graceful_shutdown=1)
        http_server = uvicorn.Server(config)
        thread = threading.Thread(target=http_server.run, args=([listener],), daemon=True, name="tool server")
        thread.start()
        try:
            yield tool_server
        finally:
            http_server.should_exit = True
            thread.join()


def _build_tool_result(result: Any, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=to_text(result))],
        structured_content=result if isinstance(result, dict) else None,
        is_error=is_error,
    )
