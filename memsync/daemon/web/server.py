"""A server for each worktree that asked, on a thread of its own."""

from __future__ import annotations

import os
import secrets
import socket
import threading
from typing import NamedTuple

import uvicorn

from memsync.daemon.web.guard import Guard
from memsync.daemon.web.routes import application
from memsync.errors import MemsyncError


class _Running(NamedTuple):
    server: uvicorn.Server
    port: int
    url: str


_running: dict[str, _Running] = {}


def serve(root: str, port: int) -> str:
    """The URL of the worktree's server. One on a port other than the one asked for is replaced."""
    old = _running.get(root)
    if old and port in (0, old.port):
        return old.url
    app = application(root)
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
    server = uvicorn.Server(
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
        old.server.should_exit = True
    _running[root] = _Running(server, port, f"http://127.0.0.1:{port}/#token={token}")
    return _running[root].url
