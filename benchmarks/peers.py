"""The servers that the relay is measured beside, installed apart and bound to loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from benchmarks.rig import ROOT

HOME = ROOT / ".peers"

_PYCRDT_SERVER = """
import asyncio, sys, uvicorn
from pycrdt.websocket import ASGIServer, WebsocketServer

async def main():
    async with WebsocketServer() as rooms:
        config = uvicorn.Config(
            ASGIServer(rooms), "127.0.0.1", int(sys.argv[1]), log_level="critical", lifespan="off",
            ws_per_message_deflate=False,
        )
        await uvicorn.Server(config).serve()

asyncio.run(main())
"""


def pycrdt_websocket():
    python = HOME / "python" / "bin" / "python"
    if not (HOME / "python" / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / "python"], check=True)
        wanted = ["pycrdt-websocket==0.16.*", "uvicorn", "websockets"]
        subprocess.run([python, "-m", "pip", "install", "-qq", *wanted], check=True)
        (HOME / "python" / "ready").touch()
    return _serving(lambda port: [python, "-c", _PYCRDT_SERVER, str(port)])


def y_websocket_server():
    """None without Node.js."""
    script = HOME / "node_modules" / "@y" / "websocket-server" / "src" / "server.js"
    if not shutil.which("npm"):
        return None
    if not script.exists():
        install = ["npm", "install", "--silent", "--prefix", HOME, "@y/websocket-server@0.1.1"]
        subprocess.run(install, check=True)
    return _serving(lambda _: ["node", script])


@contextmanager
def _serving(command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {**os.environ, "HOST": "127.0.0.1", "PORT": str(port)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command(port), env=env, **quiet) as process:
        try:
            for _ in range(200):
                with socket.socket() as knock:
                    if not knock.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield f"ws://127.0.0.1:{port}"
        finally:
            process.kill()
