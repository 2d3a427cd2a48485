"""What a child of the daemon does: a request on each line of input, an answer on each of output."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from memsync.agents.triggers import run_due_agents
from memsync.assistant.pending import turn
from memsync.daemon import folders
from memsync.daemon.control import status
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError
from memsync.system import gitignore
from memsync.workspace import open_project

# A reader may have to wait for a lock that we hold, so indexing must not starve on a busy machine.
_NICENESS, _MORE_FOR_EMBEDDING = 5, 14
_MOST_CHECKED = 200


def plan(root: str) -> dict[str, Any]:
    """The folders to watch: each worktree's, and git's own."""
    trees = LiveWorkspace.at(root).worktrees()
    return {
        "trees": {str(tree.root): folders.of_worktree(str(tree.root)) for tree in trees},
        "git": {str(git): folders.of_git(git) for tree in trees if (git := tree.git_dir)},
    }


def ignored(root: str, paths: list[str]) -> list[str]:
    return sorted(gitignore.ignored(root, paths[:_MOST_CHECKED]))


def warm(root: str) -> None:
    LiveWorkspace.at(root).warm()


def react(root: str, triggers: list[str], slow: bool) -> tuple[float | None, list[str]]:

    return run_due_agents(LiveWorkspace.at(root).project, triggers, slow=slow)


def download(root: str) -> None:
    LiveWorkspace.at(root).fetch_model()


def embed(roots: list[str]) -> int:
    """Embed what is missing, and say how much that was. If nothing is, no model is loaded."""
    jobs = [
        job for root in roots if Path(root).is_dir() for job in LiveWorkspace.at(root).unembedded()
    ]
    _give_way(_MORE_FOR_EMBEDDING)
    return sum(job() for job in jobs)


def mirror(root: str, is_on: bool, is_stale: bool) -> bool:

    return turn(open_project(root, via="agent:file", may_prompt=False), is_on, is_stale)


def serve(root: str, port: int) -> str:
    from memsync.dashboard import server  # noqa: PLC0415 - loads click and markdown_it
    from memsync.dashboard.answers import Dashboard, SyncState  # noqa: PLC0415 - loads markdown_it

    live = LiveWorkspace.at(root)
    state = SyncState(lambda: (live.records(), live.position()), lambda: status(live).remotes)
    return server.serve(Dashboard(live.project, state), port)


CHORES: dict[str, Callable[..., Any]] = {
    chore.__name__: chore for chore in (plan, ignored, warm, react, download, embed, mirror, serve)
}


def main() -> None:
    _give_way(_NICENESS)
    gc.set_threshold(20_000)  # an index is many small objects, which need not be walked often
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a library that prints must not garble an answer
    requests: SimpleQueue[str] = SimpleQueue()
    asked = os.dup(0)
    # On Windows, whatever touches a pipe that is being read waits too: a child, a library's start.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=(asked, requests), daemon=True).start()
    while True:
        chore, arguments = json.loads(requests.get())
        try:
            answer = {"result": CHORES[chore](**arguments)}
        except MemsyncError as error:
            answer = {"error": [error.code, error.message, error.hint]}
        except Exception as error:
            message = f"unexpected {type(error).__name__}: {error}"
            answer = {"error": ["daemon_failed", message, "`memsync index` may say more"]}
        answers.write(json.dumps(answer) + "\n")
        answers.flush()


def _listen(asked: int, requests: SimpleQueue[str]) -> None:
    """The input closes when the daemon dies, however it dies. Then so do we, mid-chore or not."""
    with os.fdopen(asked) as lines:
        for line in lines:
            requests.put(line)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _give_way(niceness: int) -> None:
    if sys.platform != "win32":
        os.nice(niceness)


if __name__ == "__main__":
    main()
