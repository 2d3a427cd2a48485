"""Starting, stopping and asking after a store's daemon.

All of it goes through files in the store's private folder, so no port is open that a web page or
another user could reach, and no process is ever signalled on the word of a stale pid.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import memsync
from memsync.brain.value import Value
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError
from memsync.log import bell
from memsync.sync.addresses import parse_listen
from memsync.system.background import DETACHED_FLAGS
from memsync.system.files import locked, read_json_or_empty, write_file

_PATIENCE = 20.0


class RemoteState(Value):
    name: str
    url: str
    state: str  # connecting, live, polling, retrying; or stopped, with no daemon
    lag: int  # records that it is not known to hold
    lag_seconds: int  # how long the oldest of them has waited
    last_sync: str | None
    last_error: str | None
    last_error_time: str | None


class Watched(Value):
    root: str
    folders: int
    last_indexed: str | None
    last_error: str | None


class DaemonStatus(Value):
    running: bool
    pid: int | None
    version: str | None
    listening: str | None
    log_file: str
    remotes: tuple[RemoteState, ...]
    watched: tuple[Watched, ...]
    indexing: bool
    watch_error: str | None
    model_state: str  # ready, missing or off
    model_error: str | None


class Files:
    def __init__(self, store: Path) -> None:
        self.lock = store / "daemon.lock"  # held for as long as it runs
        self.state = store / "daemon.json"
        self.stop = store / "daemon.stop"
        self.log = store / "daemon.log"
        self.restart = store / "daemon.restart"  # it has let go of the lock, but is coming back
        # Trying the lock takes it for an instant, which must not look like a daemon to others.
        self._turn = store / "daemon-turn.lock"

    def is_running(self) -> bool:
        with suppress(FileNotFoundError):  # none has ever run, and we may not write here
            while True:
                with locked(self._turn, or_read_only=True):
                    try:
                        with locked(self.lock, wait=False, or_read_only=True):
                            if not self._is_restarting():
                                break
                    except BlockingIOError:
                        return True
                time.sleep(0.02)
        return False

    def running_state(self) -> dict[str, Any]:
        """What the daemon says of itself, if there is one. One that is starting is waited for."""
        state: dict[str, Any] = {}

        def is_known() -> bool:
            if not self.is_running():
                return True
            state.update(self.read())
            return bool(state)

        until(is_known)
        return state

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the store's one daemon."""
        with ExitStack() as stack:
            with locked(self._turn):
                try:
                    stack.enter_context(locked(self.lock, wait=False))
                except BlockingIOError:
                    pid = self.read().get("pid")
                    raise MemsyncError(
                        "daemon_running",
                        "this store has a daemon already" + (f": process {pid}" if pid else ""),
                        "`memsync daemon stop` stops it",
                    ) from None
                for stale in (self.state, self.stop, self.restart):
                    stale.unlink(missing_ok=True)
                self._claim = os.stat(self.lock)
            yield

    def is_ours(self) -> bool:
        """False once the claimed store is deleted or moved, even if another is in its place."""
        with suppress(OSError):
            return os.path.samestat(self._claim, os.stat(self.lock))
        return False

    def _is_restarting(self) -> bool:
        with suppress(OSError):
            return abs(time.time() - self.restart.stat().st_mtime) < _PATIENCE / 2
        return False

    def read(self) -> dict[str, Any]:
        return read_json_or_empty(self.state)

    def write(self, state: dict[str, Any]) -> None:
        with suppress(OSError):
            write_file(self.state, json.dumps(state).encode(), durable=False)


def command_line(root: Path, listen: str | None) -> list[str]:
    # -P: a folder called memsync in the checkout must not be run in our place.
    run = [sys.executable, "-P", "-m", "memsync", "-C", str(root), "daemon", "run"]
    return run + (["--listen", listen] if listen else [])


def status(workspace: LiveWorkspace, state: dict[str, Any] | None = None) -> DaemonStatus:
    """By default of the daemon that is running, if one is. An empty `state` is of none."""
    files = Files(workspace.store_folder)
    state = files.running_state() if state is None else state
    remotes = []
    for remote, lag, waited in workspace.lags():
        link = state.get("links", {}).get(remote.url, {})
        remotes.append(
            RemoteState(
                **vars(remote),
                state=link.get("state", "connecting" if state else "stopped"),
                lag=lag,
                lag_seconds=waited,
                last_error=link.get("error"),
                last_error_time=link.get("error_time"),
            )
        )
    return DaemonStatus(
        running=bool(state),
        pid=state.get("pid"),
        version=state.get("version"),
        listening=state.get("listening"),
        log_file=str(files.log),
        remotes=tuple(remotes),
        watched=tuple(Watched(**each) for each in state.get("watched", ())),
        indexing=state.get("indexing", False),
        watch_error=state.get("watch_error"),
        model_state=workspace.model_state(),
        model_error=state.get("model_error"),
    )


def start(workspace: LiveWorkspace, listen: str | None) -> DaemonStatus:
    """Safe to repeat. A daemon of another version, or on another address, is replaced."""
    files = Files(workspace.store_folder)
    if listen is not None:
        parse_listen(listen)  # before a typing mistake costs us the daemon that runs
    with locked(workspace.store_folder / "daemon-start.lock"):
        if state := files.running_state():
            listen = listen or state.get("listen")
            if (state.get("version"), state.get("listen")) == (memsync.__version__, listen):
                return status(workspace)
            stop(workspace)
        try:
            return _launch(workspace, files, listen)
        except MemsyncError:
            if state and state.get("listen") != listen:  # a busy port, say: carry on as before
                _launch(workspace, files, state.get("listen"))
            raise


def _launch(workspace: LiveWorkspace, files: Files, listen: str | None) -> DaemonStatus:

    with tempfile.TemporaryFile() as said:
        # It shares no handle with us: whoever reads our output must not wait for it.
        child = subprocess.Popen(
            [*command_line(workspace.root, listen), "--json"],
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MEMSYNC_HOME": str(workspace.home_folder)},
            start_new_session=True,
            creationflags=DETACHED_FLAGS,
        )
        until(lambda: child.poll() is not None or bool(files.running_state()))
        if (found := status(workspace)).running:
            return found
        child.kill()
        said.seek(0)
        with suppress(ValueError, KeyError, TypeError):
            raise MemsyncError(**json.loads(said.read())["error"])
    raise MemsyncError(
        "daemon_failed", "the daemon did not start", "run `memsync daemon run` to see why"
    )


def stop(workspace: LiveWorkspace) -> DaemonStatus:
    files = Files(workspace.store_folder)
    if files.is_running():
        pid = files.read().get("pid")

        def has_gone() -> bool:
            files.stop.touch(0o600)
            bell.ring(workspace.store_folder)
            return not files.is_running()

        gone = until(has_gone)
        files.stop.unlink(missing_ok=True)
        if not gone:
            raise MemsyncError(
                "daemon_failed",
                f"the daemon, process {pid}, did not stop",
                "kill that process: nothing that was saved is lost by it",
            )
    return status(workspace)


def until(is_so: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
