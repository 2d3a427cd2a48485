"""How `memsync ui` asks the daemon for the dashboard: by a file, which it answers with another."""

from __future__ import annotations

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from memsync.daemon import control
from memsync.daemon.children import Child
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError
from memsync.log import bell
from memsync.system.background import detach
from memsync.system.files import locked, on_disk, read_json_or_empty, write_file

# In the store, each of mode 0600. The last two hold the token.
_REQUEST, _ANSWER, _DOOR = "dashboard.request", "dashboard.json", "dashboard.html"


class Serving:
    """The daemon's side. Until it is asked, it has no child and has loaded no web library."""

    def __init__(self, workspace: LiveWorkspace) -> None:
        self._store, self._child = workspace.store_folder, Child(workspace.home_folder)
        self._asked = asyncio.Event()

    def nudge(self) -> None:
        if (self._store / _REQUEST).exists():
            self._asked.set()

    async def keep(self) -> None:
        try:
            while True:
                await self._asked.wait()
                self._asked.clear()
                if request := read_json_or_empty(self._store / _REQUEST):
                    (self._store / _REQUEST).unlink(missing_ok=True)
                    answer = {"id": request.pop("id", None)}
                    try:
                        answer["url"] = await self._child.ask("serve", **request)
                    except MemsyncError as error:
                        answer["error"] = error.args
                    with suppress(MemsyncError):  # a full disk: whoever asked gives up
                        _write(self._store / _ANSWER, json.dumps(answer))
        finally:
            await self._child.end()
            for name in (_ANSWER, _DOOR):
                with suppress(OSError):
                    (self._store / name).unlink()


def address(workspace: LiveWorkspace, root: Path, port: int | None) -> str:
    """The URL of the dashboard of the worktree at `root`, which is started if need be."""
    if port is not None and not 0 <= port <= 65535:
        raise MemsyncError("invalid", f"{port} is not a port", "give a number from 1 to 65535")
    store, id_ = workspace.store_folder, os.urandom(8).hex()
    control.start(workspace, None)
    with locked(store / "dashboard.lock"):
        _write(store / _REQUEST, json.dumps({"id": id_, "root": str(root), "port": port or 0}))
        bell.ring(store)
        if not control.until(lambda: read_json_or_empty(store / _ANSWER).get("id") == id_):
            (store / _REQUEST).unlink(missing_ok=True)
            hint = "run `memsync daemon stop`, and try again"
            raise MemsyncError("daemon_failed", "the daemon did not serve the dashboard", hint)
        answer = read_json_or_empty(store / _ANSWER)
    if "error" in answer:
        raise MemsyncError(*answer["error"])
    return str(answer["url"])


def open_browser(workspace: LiveWorkspace, url: str) -> None:
    """Other users can read a command line, so the browser gets a private file that leads on."""
    has_screen = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    if has_screen or sys.platform in ("darwin", "win32"):
        door = workspace.store_folder / _DOOR
        _write(
            door,
            f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">'
            f'<title>memsync</title><a href="{url}">Open the dashboard</a>\n',
        )
        # Apart from us: `webbrowser` may wait until the browser is closed.
        detach(["webbrowser", "-t", door.as_uri()], os.curdir)


def _write(path: Path, text: str) -> None:
    with on_disk(path):
        write_file(path, text.encode(), durable=False)
