"""The `mcp` command."""

from __future__ import annotations

import sys

from memsync.cli.output import Reply
from memsync.cli.spec import command
from memsync.daemon.files import DaemonFiles


@command("mcp", examples=[""])
def mcp() -> Reply:
    """Serve an assistant, by MCP over standard input and output.

    An editor starts this; `memsync install` tells it to. The project is the folder given to -C,
    else $CLAUDE_PROJECT_DIR, else the working directory.
    """
    from memsync.mcp.server import project_folder, serve  # noqa: PLC0415 - loads the mcp package

    chosen = any(word.startswith("-C") for word in sys.argv[1:])
    serve(project_folder(chosen=chosen), lambda store: DaemonFiles(store).is_running())
