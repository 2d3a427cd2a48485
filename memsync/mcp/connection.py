"""Serves both generations of the protocol on one connection.

The SDK ties a connection to the generation of its first request. But a client that has waited too
long for `server/discover` sends `initialize` after it, and would be refused for the whole session.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage


async def serve_stdio(
    server: Server[Any], instructions_for: Callable[[str], Awaitable[str]]
) -> None:
    """Serves until standard input closes. `instructions_for` is given the client's name."""
    options = server.create_initialization_options()
    to_old, old = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_new, new = anyio.create_memory_object_stream[SessionMessage | Exception]()
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as loops:
        loops.start_soon(server.run, old, outgoing, options)
        loops.start_soon(server.run, new, outgoing.clone(), options)
        async with to_old, to_new:
            target = to_old  # what is not a request goes where the latest request went
            async for item in incoming:
                request = item.message if isinstance(item, SessionMessage) else None
                if isinstance(request, types.JSONRPCRequest):
                    params = request.params or {}
                    meta = _field(params, "_meta")
                    is_new = _field(meta, types.PROTOCOL_VERSION_META_KEY) is not None
                    target = to_new if is_new and request.method != "initialize" else to_old
                    if request.method in ("initialize", "server/discover"):
                        client = params.get("clientInfo", _field(meta, types.CLIENT_INFO_META_KEY))
                        text = await instructions_for(str(_field(client, "name") or ""))
                        server.instructions = options.instructions = text
                await target.send(item)


def _field(value: object, name: str) -> Any:
    """Returns a field of a JSON object that has not been validated yet, or None."""
    return value.get(name) if isinstance(value, dict) else None
