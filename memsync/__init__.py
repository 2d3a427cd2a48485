"""A team's shared memory for AI coding assistants.

    import memsync

    brain = memsync.open("packages/api")
    brain.add("Retry 429s with jitter.", kind="gotcha")
    for hit in brain.search("rate limit").results:
        print(hit.text)

The names in `__all__` are the whole public API. Every submodule is private.
"""

from __future__ import annotations

from memsync.errors import MemsyncError

TYPE_CHECKING = False  # as in `typing`, which the command imports later, when it costs less
if TYPE_CHECKING:
    from memsync.workspace import Entry, Workspace, doctor, init, join, open

__version__ = "0.1.0"
__all__ = ["Entry", "MemsyncError", "Workspace", "doctor", "init", "join", "open"]


def __getattr__(name: str) -> object:
    # On demand, so that the relay runs without the packages that only entries need.
    if name not in __all__:
        raise AttributeError(f"module 'memsync' has no attribute {name!r}")
    from memsync import workspace  # noqa: PLC0415

    return getattr(workspace, name)
