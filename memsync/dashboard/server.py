"""A server for each worktree that asked, on a thread of its own."""

from __future__ import annotations

import asyncio
import os
import secrets
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import uvicorn

from memsync.dashboard.answers import Dashboard
from memsync.dashboard.guard import Guard
from memsync.dashboard.routes import application
from memsync.errors import MemsyncError


class _Server(uvicorn.Server):
    """Uvicorn's own wakes ten times a second, to see whether it should end."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._ended: Future[None] = Future()

    def end(self) -> None:
        self._ended.set_result(None)

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self._ended)


class _Running(NamedTuple):
    server: _Server
    port: int
    url: str


_running: dict[Path, _Running] = {}


def serve(dashboard: Dashboard, port: int) -> str:
    """The URL of the worktree's server. One on a port other than the one asked for is replaced."""
    root = dashboard.project.root
    old = _running.get(root)
    if old and port in (0, old.port):
        return old.url
    app = application(dashboard)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MemsyncError(
            "bad_address",
            f"cannot listen on 127.0.0.1:{port}: {os.strerror(error.errno or 0)}",
            "give another --port, or none",
        ) from None
    # New each time, so that whoever takes the port after us learns nothing from an open page.
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    server = _Server(
        uvicorn.Config(
            Guard(app, port, token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,  # a stream of events never ends by itself
        )
    )
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    if old:
        old.server.end()
    _running[root] = _Running(server, port, f"http://127.0.0.1:{port}/#token={token}")
    return _running[root].url
