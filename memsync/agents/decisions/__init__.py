"""The decisions agent, which notices that a change adopts a tool or a technique.

`tools.py` parses the rules. `inventory.py` looks for evidence in manifests and config files, and
`usage.py` in source code. `detect.py` merges the evidence into proposals.
"""

from memsync.agents.decisions.detect import run

__all__ = ["run"]
