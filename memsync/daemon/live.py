"""The name under which the commands open the daemon's project."""

from memsync.daemon.clones import open_main_worktree


class LiveWorkspace:
    here = staticmethod(open_main_worktree)
