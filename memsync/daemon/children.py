"""The daemon's child processes, which do the work that would make it large or slow."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError

_LONGEST_ANSWER = 1 << 28


class Child:
    """Does one of `chores.CHORES` at a time. It starts when asked, and stays until it is ended."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._process: asyncio.subprocess.Process | None = None

    async def ask(self, chore: str, **arguments: Any) -> Any:
        try:
            if self._process is None or self._process.returncode is not None:
                self._process = await self._start()
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(json.dumps([chore, arguments]).encode() + b"\n")
            answer = json.loads(await self._process.stdout.readline())
        except (OSError, ValueError):
            await self.end()
            message = "a background process ended before its work"
            raise MemsyncError("daemon_failed", message, "`memsync index` may say why") from None
        if "error" in answer:
            raise MemsyncError(*answer["error"])
        return answer["result"]

    async def end(self) -> None:
        """At once, with its own children. Nothing that it writes minds being cut short."""
        process, self._process = self._process, None
        if process and process.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()

    async def _start(self) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "memsync.daemon.chores"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=os.environ | {"MEMSYNC_HOME": str(self._home)},
            limit=_LONGEST_ANSWER,
            # Not a session: Linux may share the cores out by session, whatever their niceness.
            process_group=None if sys.platform == "win32" else 0,
        )
